# The program `fuzz`, which scripts/fuzz builds and runs. Only Clang instruments for libFuzzer, so it compiles the parsers
# again, and the linker takes those objects before the libraries' own.
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL fuzz.cpp)
target_include_directories(fuzz_targets PRIVATE ..)
target_compile_definitions(fuzz_targets PRIVATE TILEFEED_IO_TESTS="${PROJECT_SOURCE_DIR}/tests/io")
target_link_libraries(fuzz_targets PRIVATE tilefeed_commands)

find_program(TILEFEED_CLANG clang++)
if(NOT TILEFEED_CLANG)
  return()
endif()
execute_process(COMMAND ${TILEFEED_CLANG} -print-file-name=libclang_rt.fuzzer-${CMAKE_SYSTEM_PROCESSOR}.a
  OUTPUT_VARIABLE libfuzzer OUTPUT_STRIP_TRAILING_WHITESPACE)

set(objects "")
foreach(parser cli/stored_tensor io/codecs/bmp io/codecs/canvas io/codecs/gif io/codecs/gif_lzw io/codecs/png
    io/codecs/png_frames io/codecs/png_rows io/codecs/pnm io/orientation io/pdf/replies)
  string(REPLACE / _ object ${parser}.o)
  list(APPEND objects ${object})
  add_custom_command(OUTPUT ${object} DEPENDS ${PROJECT_SOURCE_DIR}/host/${parser}.cpp DEPFILE ${object}.d
    COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${TILEFEED_CLANG} -std=c++20 -O1 -g1 -w -fPIC -DFMT_HEADER_ONLY
      -fsanitize=fuzzer-no-link,address,undefined -fsanitize-trap=undefined -fno-sanitize=vptr,function
      -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/host
      -MD -MF ${object}.d -c ${PROJECT_SOURCE_DIR}/host/${parser}.cpp -o ${object})
endforeach()
add_executable(fuzz EXCLUDE_FROM_ALL ${objects})
target_link_libraries(fuzz PRIVATE fuzz_targets tilefeed_commands ${libfuzzer})
# In a unity build the libraries' own parsers come along with their neighbours.
target_link_options(fuzz PRIVATE -fsanitize=address LINKER:--allow-multiple-definition)

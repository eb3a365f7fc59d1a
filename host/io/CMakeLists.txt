# Image and tensor files. A target of its own, so that the core library needs no codec.
set(tilefeed_find_mode REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/codecs.cmake)
find_package(nlohmann_json 3 REQUIRED)

tilefeed_folder(io host/io plan cuda)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(REMOVE_ITEM sources codecs/avif.cpp codecs/heic.cpp codecs/jpeg2000.cpp pdf/pdfium_main.cpp)
add_library(tilefeed_io ${sources})
add_library(tilefeed::io ALIAS tilefeed_io)
target_link_libraries(tilefeed_io
  PUBLIC tilefeed
  PRIVATE $<BUILD_INTERFACE:tilefeed_io_headers> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>
          fmt::fmt Threads::Threads ${CMAKE_DL_LIBS} ${tilefeed_codecs})
set_target_properties(tilefeed_io PROPERTIES EXPORT_NAME io POSITION_INDEPENDENT_CODE ON)

# Each of these formats is built if its library is found, unless its option is off. Of libheif only the header is used.
pkg_check_modules(tilefeed_heic QUIET libheif)
set(optional_codecs "")
foreach(format avif heic jpeg2000)
  string(TOUPPER TILEFEED_${format} option)
  option(${option} "Read this format, if its library is found" ON)
  if(NOT ${option} OR NOT tilefeed_${format}_FOUND)
    message(STATUS "tilefeed::io is built without ${format}")
    continue()
  endif()
  target_sources(tilefeed_io PRIVATE codecs/${format}.cpp)
  set_property(SOURCE codecs/formats.cpp APPEND PROPERTY COMPILE_DEFINITIONS ${option})
  set_property(GLOBAL APPEND PROPERTY TILEFEED_OPTIONAL_FORMATS ${option})
  if(format STREQUAL heic)
    target_include_directories(tilefeed_io SYSTEM PRIVATE ${tilefeed_heic_INCLUDE_DIRS})
  else()
    list(APPEND optional_codecs PkgConfig::tilefeed_${format})
  endif()
endforeach()
target_link_libraries(tilefeed_io PRIVATE ${optional_codecs})
set(tilefeed_optional_codecs ${optional_codecs} PARENT_SCOPE)

add_executable(tilefeed_pdfium pdf/pdfium_main.cpp)
target_link_libraries(tilefeed_pdfium PRIVATE tilefeed_io_headers ${CMAKE_DL_LIBS})
target_link_options(tilefeed_pdfium PRIVATE LINKER:--as-needed)
set_target_properties(tilefeed_pdfium PROPERTIES OUTPUT_NAME tilefeed-pdfium RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(tilefeed_io tilefeed_pdfium)

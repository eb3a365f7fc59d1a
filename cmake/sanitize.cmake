# Instruments the libraries with TILEFEED_SANITIZE. Test programs are only linked with the sanitizers' runtimes: they
# are most of the compile time, and with their flags unchanged ccache has them from the plain build.
# Instrumented code gives GCC's flow analysis false alarms, and the plain build has checked the warnings.
set(instrument "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${TILEFEED_SANITIZE};-fno-sanitize-recover=all;-g1;-Og;-UNDEBUG;-w>")
target_link_options(tilefeed PUBLIC -fsanitize=${TILEFEED_SANITIZE})

if(TILEFEED_SANITIZE STREQUAL "thread")
  # Threads share nothing in the folders that are left out.
  foreach(layer base program cpu plan)
    target_compile_options(tilefeed_${layer} PRIVATE "${instrument}")
  endforeach()
  if(TILEFEED_IO)
    target_compile_options(tilefeed_io PRIVATE "${instrument}")
  endif()
  # These start threads of their own, or compile the pool's templates.
  if(TILEFEED_TESTS)
    cmake_language(DEFER CALL target_compile_options cpu_test PRIVATE "${instrument}")
    if(TILEFEED_IO)
      cmake_language(DEFER CALL target_compile_options io_test PRIVATE "${instrument}")
    endif()
  endif()
else()
  get_target_property(layers tilefeed TILEFEED_LAYERS)
  list(TRANSFORM layers PREPEND tilefeed_)
  foreach(target ${layers} tilefeed_io tilefeed_commands tilefeed_c)
    if(TARGET ${target})
      target_compile_options(${target} PRIVATE "${instrument}")
    endif()
  endforeach()
  set_property(SOURCE host/reference/reference.cpp APPEND PROPERTY COMPILE_OPTIONS -O1)
endif()

# The tests spend their time in these, and in the reference.
set_property(SOURCE host/cpu/kernels.cpp host/cpu/plain.cpp APPEND PROPERTY COMPILE_OPTIONS -O1)

# Instruments the libraries with TILEFEED_SANITIZE. Test programs are only linked with the sanitizers' runtimes: they
# are most of the compile time, and with their flags unchanged ccache has them from the plain build.
set(instrument -fsanitize=${TILEFEED_SANITIZE} -fno-sanitize-recover=all -g1 -Og -UNDEBUG)
foreach(target tilefeed tilefeed_io tilefeed_commands)
  if(TARGET ${target})
    # Instrumented code gives GCC's flow analysis false alarms, and the plain build has checked the warnings.
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${instrument};-w>")
  endif()
endforeach()
target_link_options(tilefeed PUBLIC -fsanitize=${TILEFEED_SANITIZE})

# The tests spend their time in these.
set_property(SOURCE host/cpu/kernels.cpp host/cpu/plain.cpp host/reference/reference.cpp APPEND PROPERTY COMPILE_OPTIONS -O1)

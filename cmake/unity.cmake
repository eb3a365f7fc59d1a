# Compiles the C++ files of each target a few dozen at a time, so that the headers and templates that they share are
# compiled once. The files of a target therefore cannot repeat a private name.
get_target_property(layers tilefeed TILEFEED_LAYERS)
list(REMOVE_ITEM layers reference)
list(TRANSFORM layers PREPEND tilefeed_)
foreach(target ${layers} tilefeed_io tilefeed_commands _native)
  if(TARGET ${target})
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 40)
    # GCC takes an included source for a header, where a private type in a named class would be a fault.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
  endif()
endforeach()

# Highway includes these files again for each instruction set, and a kernel's file takes long enough alone.
file(GLOB kernels RELATIVE ${PROJECT_SOURCE_DIR} cuda/kernels/*.cu)
set_property(SOURCE host/cpu/float_kernels.cpp host/cpu/kernels.cpp host/program/repack.cpp ${kernels}
  PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

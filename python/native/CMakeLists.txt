# tilefeed._native, and the rules that put it and the command line tool in a wheel.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN tilefeed
  bind_batches.cpp bind_files.cpp bind_ones.cpp bind_plans.cpp bind_specs.cpp bind_tensors.cpp bind_video.cpp module.cpp)
target_link_libraries(_native PRIVATE tilefeed_io tilefeed_internal)
if(TILEFEED_CUDA)
  target_sources(_native PRIVATE bind_gpu.cpp)
  target_link_libraries(_native PRIVATE ${TILEFEED_CUDART})
else()
  target_sources(_native PRIVATE bind_no_gpu.cpp)
endif()
# The process may hold another CUDA runtime, such as torch's.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)

if(SKBUILD)
  set_target_properties(_native tilefeed_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS _native LIBRARY DESTINATION tilefeed COMPONENT python)
  install(TARGETS tilefeed_cli tilefeed_pdfium RUNTIME DESTINATION tilefeed/bin COMPONENT python)
endif()

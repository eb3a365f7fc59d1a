include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tilefeed)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

# install_library(TARGET): each has an export file of its own, so that users of the core need no codec.
function(install_library target)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  if(NOT target STREQUAL "tilefeed_c")  # It keeps one name from release to release.
    set_target_properties(${target} PROPERTIES
      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  endif()
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH $ORIGIN)
  install(TARGETS ${target} EXPORT ${target}-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${target}-targets NAMESPACE tilefeed:: DESTINATION ${package_dir})
endfunction()

install_library(tilefeed)
install(DIRECTORY include/tilefeed TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

if(TILEFEED_IO)
  install_library(tilefeed_io)
  install(FILES cmake/codecs.cmake DESTINATION ${package_dir})
  set_target_properties(tilefeed_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  set_property(TARGET tilefeed_cli APPEND PROPERTY INSTALL_RPATH $ORIGIN/${bin_to_lib})
  install(TARGETS tilefeed_cli tilefeed_pdfium)
endif()

set(has_c_api OFF)
if(TARGET tilefeed_c)
  set(has_c_api ON)
  install_library(tilefeed_c)
  file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/tilefeed.pc.in tilefeed.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/tilefeed.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()

get_target_property(library_type tilefeed TYPE)
configure_file(cmake/tilefeed-config.cmake.in tilefeed-config.cmake @ONLY)
# Every release keeps the API of the earlier ones.
write_basic_package_version_file(tilefeed-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/tilefeed-config.cmake ${PROJECT_BINARY_DIR}/tilefeed-config-version.cmake
  DESTINATION ${package_dir})

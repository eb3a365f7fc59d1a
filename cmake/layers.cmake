# The library's folders are layers, which depend on each other one way only.
#
# A source includes "FOLDER/file.hpp". Each layer's include path holds a link to its own folder and nothing else, and a
# target gets the paths of the layers that it uses. So a header of any other layer is not found, and the build fails.

# tilefeed_folder(NAME PATH [USES...]): the target tilefeed_NAME_headers, which gives that folder and those it uses.
function(tilefeed_folder name path)
  # At the top of the build, so that a compiler cache sees the same flags when this is a subproject.
  set(root ${CMAKE_BINARY_DIR}/tilefeed-layers/${name}/host)
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${path} ${root}/${name} SYMBOLIC)
  list(TRANSFORM ARGN REPLACE "(.+)" "tilefeed_\\1_headers" OUTPUT_VARIABLE used)
  add_library(tilefeed_${name}_headers INTERFACE)
  target_include_directories(tilefeed_${name}_headers INTERFACE ${root})
  target_link_libraries(tilefeed_${name}_headers INTERFACE tilefeed_flags ${used})
endfunction()

# tilefeed_layer(NAME PATH [USES ...] [SOURCES ...]): also compiles sources, as tilefeed_NAME, into the library.
# They default to every .cpp file under PATH.
function(tilefeed_layer name path)
  cmake_parse_arguments(layer "" "" "USES;SOURCES" ${ARGN})
  tilefeed_folder(${name} ${path} ${layer_USES})
  if(NOT layer_SOURCES)
    file(GLOB_RECURSE layer_SOURCES CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${path}/*.cpp)
  endif()
  add_library(tilefeed_${name} OBJECT ${layer_SOURCES})
  target_link_libraries(tilefeed_${name} PRIVATE tilefeed_${name}_headers)
  set_target_properties(tilefeed_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_sources(tilefeed PRIVATE $<TARGET_OBJECTS:tilefeed_${name}>)
  set_property(TARGET tilefeed APPEND PROPERTY TILEFEED_LAYERS ${name})
endfunction()

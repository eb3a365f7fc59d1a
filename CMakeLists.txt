cmake_minimum_required(VERSION 3.25)
project(tilefeed VERSION 0.1.0 LANGUAGES CXX)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  set(have_nvcc ON)
else()
  set(have_nvcc OFF)
endif()
option(TILEFEED_CUDA "Build the CUDA back end" ${have_nvcc})
option(TILEFEED_IO "Build tilefeed::io (image and tensor files) and the command line tool" ${PROJECT_IS_TOP_LEVEL})
option(TILEFEED_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TILEFEED_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(TILEFEED_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(TILEFEED_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

if(TILEFEED_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(default_architectures ON)
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit 12 REQUIRED)
  if(default_architectures)
    # SASS for every generation since Turing (8.0's runs on all of 8.x), and PTX for the ones to come.
    set(architectures 75-real 80-real 90)
    if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
      list(APPEND architectures 100-real 120-real)
    endif()
    set(CMAKE_CUDA_ARCHITECTURES ${architectures} CACHE STRING "CUDA architectures" FORCE)
  endif()
endif()

find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

# What the project's own targets share, and its users do not see.
add_library(tilefeed_internal INTERFACE)
target_include_directories(tilefeed_internal INTERFACE host ${PROJECT_SOURCE_DIR})
# Header-only {fmt} would be compiled again in every file that formats a message.
target_link_libraries(tilefeed_internal INTERFACE fmt::fmt)
target_compile_options(tilefeed_internal INTERFACE
  # An FMA would change the bits of weights and tables.
  $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off -Wall -Wextra -Wno-missing-field-initializers>
  # CMake 3.25.1 rejects cuda_std_20.
  $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20 --expt-relaxed-constexpr -lineinfo>)

add_library(tilefeed)
add_library(tilefeed::tilefeed ALIAS tilefeed)
target_include_directories(tilefeed PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(tilefeed PUBLIC cxx_std_20)
target_link_libraries(tilefeed PRIVATE $<BUILD_INTERFACE:tilefeed_internal> fmt::fmt Threads::Threads)
set_target_properties(tilefeed PROPERTIES POSITION_INDEPENDENT_CODE ON)

include(host/config/sources.cmake)
include(host/plan/sources.cmake)
include(host/cpu/sources.cmake)
include(host/blocks/sources.cmake)
include(cuda/sources.cmake)
target_sources(tilefeed PRIVATE host/version.cpp)
set_source_files_properties(host/version.cpp PROPERTIES COMPILE_DEFINITIONS TILEFEED_VERSION="${PROJECT_VERSION}")

if(TILEFEED_IO)
  add_subdirectory(host/io)
  add_subdirectory(host/cli)
endif()

if(TILEFEED_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(TILEFEED_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(TILEFEED_EXAMPLES)
  add_subdirectory(examples)
endif()
if(TILEFEED_INSTALL)
  include(cmake/install.cmake)
endif()

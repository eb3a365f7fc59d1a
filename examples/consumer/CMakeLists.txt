# A project of its own, which enables no CUDA. It uses an installed tilefeed, or fetches TILEFEED_GIT_URL if that is set.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(TILEFEED_GIT_URL)
  include(FetchContent)
  set(TILEFEED_GIT_TAG main CACHE STRING "The commit, tag or branch to fetch")
  set(TILEFEED_IO ON)
  FetchContent_Declare(tilefeed GIT_REPOSITORY ${TILEFEED_GIT_URL} GIT_TAG ${TILEFEED_GIT_TAG})
  FetchContent_MakeAvailable(tilefeed)
else()
  find_package(tilefeed 0.1 REQUIRED COMPONENTS io)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE tilefeed::tilefeed tilefeed::io)

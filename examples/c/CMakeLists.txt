cmake_minimum_required(VERSION 3.25)
project(example LANGUAGES C)

find_package(tilefeed REQUIRED COMPONENTS c)
add_executable(example main.c)
target_link_libraries(example PRIVATE tilefeed::c)

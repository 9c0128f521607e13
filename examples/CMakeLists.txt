# Builds the C example against an installed Smalti:
#   cmake -S examples -B example -DSmalti_ROOT=PREFIX && cmake --build example
cmake_minimum_required(VERSION 3.20)
project(SmaltiExample LANGUAGES C)

find_package(Smalti 0.1 REQUIRED)
add_executable(run_module run_module.c)
target_link_libraries(run_module PRIVATE Smalti::Runtime)

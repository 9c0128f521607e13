cmake_minimum_required(VERSION 3.20)
project(Consumer LANGUAGES C CXX)

find_package(Smalti 0.1 REQUIRED COMPONENTS Compiler)
add_executable(consumer Consumer.cpp)
target_link_libraries(consumer PRIVATE Smalti::Compiler)

find_package(GTest REQUIRED CONFIG)

# The runtime hides its arena, so the test builds a copy.
add_executable(smalti-unit-tests EXCLUDE_FROM_ALL
  unit/ArenaTest.cpp
  unit/LayoutTest.cpp
  unit/NibbleTest.cpp
  unit/RuntimeTest.cpp
  unit/UkernelTest.cpp
  ${PROJECT_SOURCE_DIR}/runtime/Arena.cpp)
target_link_libraries(smalti-unit-tests PRIVATE
  SmaltiCompiler SmaltiFormat SmaltiUkernels MLIR LLVM GTest::gtest_main)

add_custom_target(smalti-tests)
add_dependencies(smalti-tests smalti-unit-tests)
add_subdirectory(vulkan)

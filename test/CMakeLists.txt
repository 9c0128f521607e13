find_package(GTest REQUIRED CONFIG)

# The runtime hides its arena, so the test builds a copy.
add_executable(smalti-unit-tests EXCLUDE_FROM_ALL
  unit/ArenaTest.cpp
  unit/LayoutTest.cpp
  unit/NibbleTest.cpp
  unit/RuntimeTest.cpp
  unit/UkernelTest.cpp
  unit/VerifyTest.cpp
  ${PROJECT_SOURCE_DIR}/runtime/Arena.cpp)
target_link_libraries(smalti-unit-tests PRIVATE
  SmaltiCompiler SmaltiFormat SmaltiUkernels MLIR LLVM GTest::gtest_main)

add_custom_target(smalti-tests)
add_dependencies(smalti-tests smalti-unit-tests)
add_subdirectory(vulkan)

include(${PROJECT_SOURCE_DIR}/cmake/Sanitizers.cmake)
# Every unit test but the compiler's runs under the sanitizers too.
get_target_property(runtime_tests smalti-unit-tests SOURCES)
list(FILTER runtime_tests INCLUDE REGEX "Test\\.cpp$")
list(REMOVE_ITEM runtime_tests unit/LayoutTest.cpp)

function(smalti_add_sanitized_tests sanitizer source)
  set(tests smalti-${sanitizer}-tests)
  add_executable(${tests} EXCLUDE_FROM_ALL ${source})
  foreach(original SmaltiRuntime SmaltiVulkan SmaltiUkernels)
    smalti_add_sanitized_copy(${original} ${sanitizer})
    target_link_libraries(${tests} PRIVATE ${original}-${sanitizer})
  endforeach()
  smalti_add_sanitized_copy(smalti-unit-tests ${sanitizer} ${runtime_tests})
  # Tests take longer to optimize than to run.
  target_compile_options(smalti-unit-tests-${sanitizer} PRIVATE -O0)
  target_link_libraries(${tests} PRIVATE smalti-unit-tests-${sanitizer}
    SmaltiCompiler SmaltiFormat SmaltiTestLayer gomp GTest::gtest_main)
  add_dependencies(smalti-tests ${tests})
endfunction()
smalti_add_sanitized_tests(asan unit/AddressSanitizerTest.cpp)
smalti_add_sanitized_tests(tsan unit/ThreadSanitizerTest.cpp)
target_link_options(smalti-tsan-tests PRIVATE LINKER:--wrap=GOMP_parallel)

add_subdirectory(fuzz)

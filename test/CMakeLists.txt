find_package(GTest REQUIRED CONFIG)
include(${PROJECT_SOURCE_DIR}/cmake/Sanitizers.cmake)
add_custom_target(smalti-tests)

# These also run under the sanitizers, so they include none of LLVM's headers.
set(runtime_tests
  unit/ArenaTest.cpp
  unit/NibbleTest.cpp
  unit/RuntimeTest.cpp
  unit/UkernelTest.cpp
  unit/VerifyTest.cpp)

# The runtime hides its arena, so the test builds a copy.
add_executable(smalti-unit-tests EXCLUDE_FROM_ALL
  ${runtime_tests}
  unit/LayoutTest.cpp
  ${PROJECT_SOURCE_DIR}/runtime/Arena.cpp)
target_link_libraries(smalti-unit-tests PRIVATE
  SmaltiCompiler SmaltiFormat SmaltiUkernels MLIR LLVM GTest::gtest_main)
add_dependencies(smalti-tests smalti-unit-tests)

function(smalti_add_sanitized_tests sanitizer source)
  set(tests smalti-${sanitizer}-tests)
  add_executable(${tests} EXCLUDE_FROM_ALL ${source})
  foreach(original SmaltiRuntime SmaltiVulkan SmaltiUkernels)
    smalti_add_sanitized_copy(${original} ${sanitizer})
    target_link_libraries(${tests} PRIVATE ${original}-${sanitizer})
  endforeach()
  smalti_add_sanitized_copy(smalti-unit-tests ${sanitizer} ${runtime_tests})
  target_link_libraries(${tests} PRIVATE smalti-unit-tests-${sanitizer}
    SmaltiCompiler SmaltiFormat gomp GTest::gtest_main)
  add_dependencies(smalti-tests ${tests})
endfunction()
smalti_add_sanitized_tests(asan unit/AddressSanitizerTest.cpp)
smalti_add_sanitized_tests(tsan unit/ThreadSanitizerTest.cpp)
target_link_options(smalti-tsan-tests PRIVATE LINKER:--wrap=GOMP_parallel)

add_subdirectory(fuzz)

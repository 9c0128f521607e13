# The compiler's parsers, and the code that computes with what they read.
smalti_add_sanitized_copy(SmaltiObjects asan
  Dialect/Plan/IR/TargetAttr.cpp
  Dialect/Smalti/IR/Layout.cpp
  Dialect/Smalti/Transforms/CpuConfig.cpp
  Dialect/Smalti/Transforms/GpuConfig.cpp
  Dialect/Smalti/Transforms/GpuCost.cpp
  Dialect/Smalti/Transforms/GpuTiling.cpp
  Dialect/Smalti/Transforms/Tuning.cpp
  Driver/HostTensor.cpp
  Support/Json.cpp
  Target/Description.cpp
  Tools/Npy.cpp)
foreach(copy SmaltiObjects-asan SmaltiRuntime-asan)
  target_compile_options(${copy} PRIVATE -fsanitize=fuzzer-no-link)
endforeach()

add_custom_target(smalti-fuzzers)
add_dependencies(smalti-tests smalti-fuzzers)
foreach(name Description Layout Module Npy Tuning)
  string(TOLOWER smalti-fuzz-${name} fuzzer)
  add_executable(${fuzzer} EXCLUDE_FROM_ALL ${name}Fuzzer.cpp)
  target_link_libraries(${fuzzer} PRIVATE SmaltiFormat SmaltiRuntime-asan SmaltiVulkan-asan gomp)
  if(name STREQUAL Module)
    target_include_directories(${fuzzer} PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include)
  else()
    target_link_libraries(${fuzzer} PRIVATE SmaltiObjects-asan SmaltiCompiler MLIR LLVM)
  endif()
  target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
  add_dependencies(smalti-fuzzers ${fuzzer})
endforeach()

add_library(SmaltiFuzzedProducts OBJECT EXCLUDE_FROM_ALL Products.cpp)
target_link_libraries(SmaltiFuzzedProducts PRIVATE SmaltiCompiler)
target_compile_definitions(SmaltiFuzzedProducts PUBLIC
  SMALTI_INPUTS="${PROJECT_SOURCE_DIR}/test/Inputs")
foreach(fuzzer smalti-fuzz-description smalti-fuzz-tuning)
  target_link_libraries(${fuzzer} PRIVATE SmaltiFuzzedProducts)
endforeach()

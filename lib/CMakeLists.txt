file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)

add_library(SmaltiObjects OBJECT ${sources})
add_dependencies(SmaltiObjects smalti-tablegen)
target_include_directories(SmaltiObjects PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_include_directories(SmaltiObjects SYSTEM PUBLIC
  ${PROJECT_BINARY_DIR}/include ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
target_link_libraries(SmaltiObjects PUBLIC SmaltiRuntime
                      PRIVATE SmaltiFormat SPIRV-Tools-shared)
target_compile_definitions(SmaltiObjects PRIVATE
  SMALTI_VERSION="${PROJECT_VERSION}")
target_precompile_headers(SmaltiObjects PRIVATE Precompiled.h)

# The one library behind the tools and the Python package.
add_library(SmaltiCompiler SHARED)
target_link_libraries(SmaltiCompiler
  PUBLIC SmaltiObjects
  PRIVATE SmaltiUkernelBitcode lldELF lldCommon MLIR LLVM)
target_link_options(SmaltiCompiler PRIVATE LINKER:-z,defs)
set_target_properties(SmaltiCompiler PROPERTIES OUTPUT_NAME smalti_compiler)

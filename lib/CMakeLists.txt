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

# The one library behind the tools and the Python package, and mlir-opt's plugin.
add_library(SmaltiCompiler SHARED)
# Its users link nothing else of LLVM's, so the bundle can swap it for another.
target_link_libraries(SmaltiCompiler
  PUBLIC SmaltiRuntime
  PRIVATE SmaltiObjects SmaltiUkernelBitcode lldELF lldCommon MLIR LLVM
  INTERFACE $<BUILD_LOCAL_INTERFACE:$<COMPILE_ONLY:SmaltiObjects>>)
target_compile_features(SmaltiCompiler INTERFACE cxx_std_20)
target_link_options(SmaltiCompiler PRIVATE LINKER:-z,defs)
set_target_properties(SmaltiCompiler PROPERTIES
  OUTPUT_NAME smalti_compiler
  INSTALL_RPATH ${LLVM_LIBRARY_DIR})
smalti_install_library(Compiler
  ${PROJECT_SOURCE_DIR}/include/smalti ${PROJECT_BINARY_DIR}/include/smalti)
smalti_install_spirv_tools(SmaltiCompiler COMPONENT Compiler)

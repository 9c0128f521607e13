# The smalti-bundle target: build/bundle holds the tools, the libraries and the
# Python package, and runs from anywhere on a machine without LLVM.

# The same objects as SmaltiCompiler, with LLVM linked in and hidden.
add_library(SmaltiCompilerStatic SHARED EXCLUDE_FROM_ALL)
# Each of these names the shared LLVM as its dependency, so they are given as
# plain files, of which the linker takes only what it needs.
file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a
     ${LLVM_LIBRARY_DIR}/libPolly*.a)
target_link_libraries(SmaltiCompilerStatic PRIVATE
  SmaltiObjects SmaltiUkernelBitcode $<TARGET_FILE:lldELF> $<TARGET_FILE:lldCommon>
  ${archives} -l:libz.a -l:libzstd.a)
target_link_options(SmaltiCompilerStatic PRIVATE
  LINKER:--exclude-libs,ALL LINKER:--icf=all LINKER:-z,defs -s)
set_target_properties(SmaltiCompilerStatic PROPERTIES
  OUTPUT_NAME smalti_compiler
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/static)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME bundle)
set(tools smalti-opt smalti-compile smalti-run)
install(TARGETS ${tools} SmaltiRuntime SmaltiCompilerStatic EXCLUDE_FROM_ALL
        LIBRARY DESTINATION lib EXCLUDE_FROM_ALL)
install(IMPORTED_RUNTIME_ARTIFACTS SPIRV-Tools-shared
        LIBRARY DESTINATION lib EXCLUDE_FROM_ALL)
install(DIRECTORY runtime/include/ DESTINATION include EXCLUDE_FROM_ALL)
install(FILES LICENSE DESTINATION . EXCLUDE_FROM_ALL)
set_target_properties(${tools} PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
set_target_properties(SmaltiCompilerStatic PROPERTIES INSTALL_RPATH $ORIGIN)
set(bundled ${tools} SmaltiCompilerStatic)

if(SMALTI_PYTHON)
  install(TARGETS _native LIBRARY DESTINATION python/smalti EXCLUDE_FROM_ALL)
  install(DIRECTORY python/smalti DESTINATION python EXCLUDE_FROM_ALL
          PATTERN __pycache__ EXCLUDE)
  set_target_properties(_native PROPERTIES INSTALL_RPATH $ORIGIN/../../lib)
  list(APPEND bundled _native)
endif()

add_custom_target(smalti-bundle
  COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --component bundle
          --prefix ${PROJECT_BINARY_DIR}/bundle --strip
  DEPENDS ${bundled})

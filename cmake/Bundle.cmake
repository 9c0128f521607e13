# The Standalone component. With Runtime and Tools it makes the Python package's
# folder, which runs from anywhere on a machine without LLVM. The wheel and
# build/bundle both hold that folder.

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

set(standalone COMPONENT Standalone EXCLUDE_FROM_ALL)
install(TARGETS SmaltiCompilerStatic LIBRARY DESTINATION lib ${standalone})
smalti_install_spirv_tools(SmaltiCompilerStatic ${standalone})
set(SMALTI_STATIC_LICENSES
  /usr/share/doc/llvm-22-dev/copyright
  /usr/share/doc/zlib1g-dev/copyright
  /usr/share/doc/libzstd-dev/copyright
  CACHE STRING "The licence files of LLVM, zlib and zstd, in that order")
set(names llvm-mlir-lld-polly zlib zstd)
foreach(name file IN ZIP_LISTS names SMALTI_STATIC_LICENSES)
  smalti_install_license(${name} ${file} ${standalone})
endforeach()
add_custom_target(smalti-standalone)
add_dependencies(smalti-standalone SmaltiCompilerStatic smalti-tools)

if(SMALTI_PYTHON)
  install(TARGETS _native LIBRARY DESTINATION . ${standalone})
  install(DIRECTORY python/smalti/ DESTINATION . ${standalone}
          PATTERN __pycache__ EXCLUDE)
  set_target_properties(_native PROPERTIES INSTALL_RPATH $ORIGIN/lib)
  add_dependencies(smalti-standalone _native)

  get_directory_property(nanobind DIRECTORY python DEFINITION nanobind_ROOT)
  file(GLOB license ${nanobind}/../../nanobind-*.dist-info/licenses/LICENSE)
  smalti_install_license(nanobind "${license}" ${standalone})
  smalti_install_header_notice(robin-map
    ${nanobind}/../ext/robin_map/include/tsl/robin_map.h ${standalone})
endif()

set(bundle ${PROJECT_BINARY_DIR}/bundle)
set(commands COMMAND ${CMAKE_COMMAND} -E rm -rf ${bundle})
foreach(component Runtime Tools Standalone)
  list(APPEND commands COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --strip
       --component ${component} --prefix ${bundle}/python/smalti)
endforeach()
foreach(folder bin include lib)
  list(APPEND commands COMMAND ${CMAKE_COMMAND} -E create_symlink
       python/smalti/${folder} ${bundle}/${folder})
endforeach()
add_custom_target(smalti-bundle ${commands})
add_dependencies(smalti-bundle smalti-standalone)

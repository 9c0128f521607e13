# The notices of others' code that is built into Smalti's libraries, taken from
# the installed packages. Any further arguments are those of install().

install(FILES LICENSE DESTINATION share/doc/smalti COMPONENT Runtime)

function(smalti_install_license name file)
  install(FILES "${file}" RENAME ${name}.txt DESTINATION share/doc/smalti/third-party ${ARGN})
endfunction()

# For a package that installs no licence file: the comment that opens its header.
function(smalti_install_header_notice name header)
  file(READ ${header} text LIMIT 8192)
  string(REGEX MATCH "^((//[^\n]*\n)+|/\\*([^*]|\\*+[^*/])*\\*+/\n)" notice "${text}")
  if(NOT notice MATCHES Copyright)
    message(FATAL_ERROR "${header} does not open with a copyright notice")
  endif()
  set(file ${PROJECT_BINARY_DIR}/notices/${name}.txt)
  file(WRITE ${file} "${notice}")
  smalti_install_license(${name} ${file} ${ARGN})
endfunction()

get_target_property(folder flatbuffers::flatbuffers INTERFACE_INCLUDE_DIRECTORIES)
smalti_install_header_notice(flatbuffers ${folder}/flatbuffers/flatbuffers.h COMPONENT Runtime)
smalti_install_header_notice(vulkan-headers ${Vulkan_INCLUDE_DIR}/vulkan/vulkan_raii.hpp
                             COMPONENT Runtime)
smalti_install_header_notice(vulkan-memory-allocator ${VMA_INCLUDE_DIR}/vma/vk_mem_alloc.h
                             COMPONENT Runtime)
smalti_install_header_notice(xxhash ${XXHASH_INCLUDE_DIR}/xxhash.h COMPONENT Runtime)

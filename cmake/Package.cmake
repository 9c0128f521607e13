# The files that find_package(Smalti) reads. They go with the runtime, which
# every installation has.
include(CMakePackageConfigHelpers)
configure_package_config_file(cmake/SmaltiConfig.cmake.in package/SmaltiConfig.cmake
  INSTALL_DESTINATION lib/cmake/Smalti NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(package/SmaltiConfigVersion.cmake
  COMPATIBILITY SameMinorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION lib/cmake/Smalti
        COMPONENT Runtime)

# Installs a library with the public headers among the folders that follow, and
# exports it as Smalti::<component>.
function(smalti_install_library component)
  set(target Smalti${component})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${component})
  install(TARGETS ${target} EXPORT ${target} DESTINATION lib COMPONENT ${component}
          INCLUDES DESTINATION include)
  install(EXPORT ${target} NAMESPACE Smalti:: DESTINATION lib/cmake/Smalti
          COMPONENT ${component})
  install(DIRECTORY ${ARGN} DESTINATION include COMPONENT ${component}
          FILES_MATCHING REGEX "\\.(h|hpp|h\\.inc|td)$" PATTERN CMakeFiles EXCLUDE)
endfunction()

# SPIRV-Tools has no versioned soname, so a compiler library brings the copy it
# was linked to, in a folder where that shadows no other.
function(smalti_install_spirv_tools target)
  install(IMPORTED_RUNTIME_ARTIFACTS SPIRV-Tools-shared
          LIBRARY DESTINATION lib/smalti ${ARGN})
  find_file(SPIRV_TOOLS_HEADER spirv-tools/libspirv.h REQUIRED)
  smalti_install_header_notice(spirv-tools ${SPIRV_TOOLS_HEADER} ${ARGN})
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH $ORIGIN $ORIGIN/smalti)
endfunction()

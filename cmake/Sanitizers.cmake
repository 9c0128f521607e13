# Sanitized copies of parts of Smalti. An executable that links one uses it in
# place of the shared library's code, so the compiler needs no second build.

# Targets to link for each set of flags.
function(smalti_add_sanitizer name)
  add_library(${name} INTERFACE)
  target_compile_options(${name} INTERFACE
    ${ARGN} -fno-sanitize-recover=all -gline-tables-only -fno-omit-frame-pointer)
  target_link_options(${name} INTERFACE ${ARGN})
endfunction()
smalti_add_sanitizer(asan -fsanitize=address,undefined,float-cast-overflow)
smalti_add_sanitizer(tsan -fsanitize=thread)

# Adds the object library <original>-<sanitizer>, from the sources that follow or
# else from all of the original's.
function(smalti_add_sanitized_copy original sanitizer)
  set(copy ${original}-${sanitizer})
  add_library(${copy} OBJECT EXCLUDE_FROM_ALL)
  get_target_property(folder ${original} SOURCE_DIR)
  get_target_property(sources ${original} SOURCES)
  if(ARGN)
    set(sources ${ARGN})
  endif()
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source ${sources})
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder})
    target_sources(${copy} PRIVATE ${source})
    get_property(options SOURCE ${source} TARGET_DIRECTORY ${original} PROPERTY COMPILE_OPTIONS)
    set_property(SOURCE ${source} PROPERTY COMPILE_OPTIONS ${options})
  endforeach()
  foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS PRECOMPILE_HEADERS)
    set_property(TARGET ${copy} PROPERTY ${property} $<TARGET_PROPERTY:${original},${property}>)
  endforeach()
  # The original is the one that is warned about and linted.
  target_compile_options(${copy} PRIVATE -w -O1)
  set_target_properties(${copy} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(${copy} PUBLIC ${sanitizer})
  # For its generated headers.
  add_dependencies(${copy} ${original})
endfunction()

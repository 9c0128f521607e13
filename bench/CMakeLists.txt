add_library(smalti_limits MODULE EXCLUDE_FROM_ALL Limits.cpp)
target_compile_options(smalti_limits PRIVATE -march=native)

# Peers are optional: a suite says so when its peer is missing.
find_path(DNNL_INCLUDE_DIR oneapi/dnnl/dnnl.hpp)
find_library(DNNL_LIBRARY dnnl)
if(DNNL_INCLUDE_DIR AND DNNL_LIBRARY)
  add_library(smalti_onednn MODULE OneDnn.cpp)
  target_include_directories(smalti_onednn SYSTEM PRIVATE ${DNNL_INCLUDE_DIR})
  target_link_libraries(smalti_onednn PRIVATE ${DNNL_LIBRARY} gomp)
endif()

# A Vulkan layer that only the tests load, and the tests that steer it.
add_library(SmaltiTestLayer SHARED EXCLUDE_FROM_ALL Layer.cpp)
target_link_libraries(SmaltiTestLayer PRIVATE Vulkan::Headers)
set_target_properties(SmaltiTestLayer PROPERTIES OUTPUT_NAME smalti_test_layer)
file(GENERATE OUTPUT layer.json INPUT layer.json.in)

# The runtime hides how it divides work, so the test builds a copy.
target_sources(smalti-unit-tests PRIVATE LayerTest.cpp SubmissionsTest.cpp
  ${PROJECT_SOURCE_DIR}/runtime/vulkan/Submissions.cpp)
target_compile_definitions(smalti-unit-tests PRIVATE
  SMALTI_LAYER_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(smalti-unit-tests PRIVATE SmaltiTestLayer Vulkan::Headers)

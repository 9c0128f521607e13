set(schema_header ${CMAKE_CURRENT_BINARY_DIR}/format/Module_generated.h)
add_custom_command(
  OUTPUT ${schema_header}
  COMMAND flatbuffers::flatc --cpp --scoped-enums -o format
          ${CMAKE_CURRENT_SOURCE_DIR}/format/Module.fbs
  DEPENDS format/Module.fbs)
add_custom_target(smalti-schema DEPENDS ${schema_header})

# The file format, which the compiler writes and the runtime reads.
add_library(SmaltiFormat INTERFACE)
add_dependencies(SmaltiFormat smalti-schema)
target_include_directories(SmaltiFormat INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(SmaltiFormat SYSTEM INTERFACE
  ${CMAKE_CURRENT_BINARY_DIR} ${XXHASH_INCLUDE_DIR}
  $<TARGET_PROPERTY:flatbuffers::flatbuffers,INTERFACE_INCLUDE_DIRECTORIES>)

foreach(type f16 bf16)
  set(probe ${CMAKE_CURRENT_BINARY_DIR}/fragment_order_${type}.h)
  add_custom_command(
    OUTPUT ${probe}
    COMMAND ${GLSLANG} --quiet --target-env vulkan1.3 -DIS_${type}
            --variable-name fragment_order_${type} -o ${probe}
            ${CMAKE_CURRENT_SOURCE_DIR}/vulkan/fragment_order.comp
    DEPENDS vulkan/fragment_order.comp)
  list(APPEND probes ${probe})
endforeach()

add_library(SmaltiVulkan OBJECT
  ${probes}
  vulkan/Allocator.cpp
  vulkan/Buffer.cpp
  vulkan/Capabilities.cpp
  vulkan/Commands.cpp
  vulkan/Context.cpp
  vulkan/Errors.cpp
  vulkan/Forks.cpp
  vulkan/FragmentOrders.cpp
  vulkan/Image.cpp
  vulkan/Instance.cpp
  vulkan/Pipelines.cpp
  vulkan/Submissions.cpp
  vulkan/Timestamps.cpp
  vulkan/VulkanDevice.cpp
  vulkan/VulkanStream.cpp)
target_include_directories(SmaltiVulkan PRIVATE include)
target_include_directories(SmaltiVulkan SYSTEM PRIVATE ${VMA_INCLUDE_DIR})
# The loader is opened on demand, so that a machine without it runs on the CPU.
target_compile_definitions(SmaltiVulkan PRIVATE
  VK_NO_PROTOTYPES VMA_STATS_STRING_ENABLED=0)
target_link_libraries(SmaltiVulkan PRIVATE SmaltiFormat Vulkan::Headers)
target_precompile_headers(SmaltiVulkan PRIVATE <vulkan/vulkan_raii.hpp>)

add_library(SmaltiRuntime SHARED
  Api.cpp
  Arena.cpp
  Call.cpp
  Description.cpp
  Device.cpp
  DiskCache.cpp
  HostMemory.cpp
  Module.cpp
  ModuleFile.cpp
  Plan.cpp
  Profile.cpp
  Sizes.cpp
  Tensor.cpp
  Text.cpp
  Verify.cpp
  cpu/CpuDevice.cpp
  cpu/Describe.cpp
  cpu/SharedObject.cpp
  cpu/Threads.cpp)
target_include_directories(SmaltiRuntime PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(SmaltiRuntime PRIVATE
  SmaltiFormat SmaltiVulkan gomp ${CMAKE_DL_LIBS})
set_target_properties(SmaltiRuntime PROPERTIES OUTPUT_NAME smalti_runtime)
set_target_properties(SmaltiRuntime SmaltiVulkan PROPERTIES
  CXX_VISIBILITY_PRESET hidden)
smalti_install_library(Runtime include/smalti)

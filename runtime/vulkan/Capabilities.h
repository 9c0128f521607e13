#ifndef SMALTI_RUNTIME_VULKAN_CAPABILITIES_H
#define SMALTI_RUNTIME_VULKAN_CAPABILITIES_H

#include "Description.h"

#include <vulkan/vulkan_raii.hpp>

namespace smalti::runtime::vulkan {

/// What a physical device offers that kernels can use: as a description for
/// the compiler, and as the features and extensions that enable it.
struct Capabilities {
  explicit Capabilities(const vk::raii::PhysicalDevice &device);

  Description description;
  vk::StructureChain<
      vk::PhysicalDeviceFeatures2, vk::PhysicalDeviceVulkan11Features,
      vk::PhysicalDeviceVulkan12Features, vk::PhysicalDeviceVulkan13Features,
      vk::PhysicalDeviceCooperativeMatrixFeaturesKHR,
      vk::PhysicalDeviceShaderBfloat16FeaturesKHR>
      features;
  std::vector<const char *> extensions;
  /// Those that `description` lists.
  std::vector<vk::CooperativeMatrixPropertiesKHR> matrices;
  uint64_t maxBufferBytes = 0;
  uint32_t subgroupSize = 0;
  bool canRequireSubgroupSize = false;
};

/// As in "16x8x32".
std::string formatShape(const vk::CooperativeMatrixPropertiesKHR &matrix);

} // namespace smalti::runtime::vulkan

#endif // SMALTI_RUNTIME_VULKAN_CAPABILITIES_H

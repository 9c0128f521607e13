#ifndef SMALTI_RUNTIME_VULKAN_INSTANCE_H
#define SMALTI_RUNTIME_VULKAN_INSTANCE_H

#include <vulkan/vulkan_raii.hpp>

#include <optional>

namespace smalti::runtime::vulkan {

inline constexpr uint32_t kApiVersion = vk::ApiVersion13;

/// The Vulkan loader and the devices that it offers.
struct Instance {
  /// Throws if there is no loader or no driver.
  Instance();

  vk::raii::Context loader;
  vk::raii::Instance instance;
  /// Those with Vulkan 1.3 and a compute queue, best first.
  std::vector<vk::raii::PhysicalDevice> devices;
};

std::optional<uint32_t>
findComputeFamily(const vk::raii::PhysicalDevice &device);

} // namespace smalti::runtime::vulkan

#endif // SMALTI_RUNTIME_VULKAN_INSTANCE_H

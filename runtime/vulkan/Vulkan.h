#ifndef SMALTI_RUNTIME_VULKAN_VULKAN_H
#define SMALTI_RUNTIME_VULKAN_VULKAN_H

#include "Device.h"

namespace smalti::runtime {

/// The models of the usable devices, best first. Empty without a driver.
std::vector<std::string> listVulkanDevices();
std::shared_ptr<Device> openVulkan(size_t index);

} // namespace smalti::runtime

#endif // SMALTI_RUNTIME_VULKAN_VULKAN_H

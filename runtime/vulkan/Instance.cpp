#include "vulkan/Instance.h"

#include "vulkan/Errors.h"

#include <algorithm>

using namespace smalti;
using namespace smalti::runtime;
using namespace smalti::runtime::vulkan;

std::optional<uint32_t>
vulkan::findComputeFamily(const vk::raii::PhysicalDevice &device) {
  auto families = device.getQueueFamilyProperties();
  for (uint32_t i = 0; i < families.size(); ++i)
    if (families[i].queueFlags & vk::QueueFlagBits::eCompute)
      return i;
  return std::nullopt;
}

static ptrdiff_t getRank(const vk::raii::PhysicalDevice &device) {
  using Type = vk::PhysicalDeviceType;
  constexpr std::array kBestFirst = {Type::eDiscreteGpu, Type::eIntegratedGpu,
                                     Type::eVirtualGpu, Type::eCpu};
  return std::ranges::find(kBestFirst, device.getProperties().deviceType) -
         kBestFirst.begin();
}

static vk::raii::Context openLoader() {
  try {
    return {};
  } catch (const std::runtime_error &) {
    throw Error(SMALTI_NOT_FOUND,
                "there is no Vulkan device: the loader, "
                "libvulkan.so.1, cannot be opened; install it and a driver");
  }
}

static vk::raii::Instance createInstance(const vk::raii::Context &loader) {
  vk::ApplicationInfo application(nullptr, 0, "Smalti", 0, kApiVersion);
  return {loader, vk::InstanceCreateInfo({}, &application)};
}

Instance::Instance() try
    : loader(openLoader()), instance(createInstance(loader)),
      devices(instance.enumeratePhysicalDevices()) {
  std::erase_if(devices, [](const vk::raii::PhysicalDevice &device) {
    return device.getProperties().apiVersion < kApiVersion ||
           !findComputeFamily(device);
  });
  std::ranges::stable_sort(devices, {}, getRank);
} catch (const vk::SystemError &error) {
  if (explainFailure(error).code == SMALTI_OUT_OF_MEMORY)
    throw;
  throw Error(SMALTI_NOT_FOUND,
              "there is no Vulkan device: the loader found no "
              "driver that works; install one (",
              error.what(), ")");
}

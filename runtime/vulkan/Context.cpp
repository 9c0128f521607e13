#include "vulkan/Context.h"

#include "vulkan/Errors.h"
#include "vulkan/Forks.h"

#include <chrono>

using namespace smalti;
using namespace smalti::runtime::vulkan;

static vk::raii::Device createDevice(const vk::raii::PhysicalDevice &physical,
                                     const Capabilities &capabilities,
                                     uint32_t queueFamily) {
  float priority = 1;
  vk::DeviceQueueCreateInfo queue({}, queueFamily, 1, &priority);
  return {physical, vk::DeviceCreateInfo({}, queue, {}, capabilities.extensions,
                                         {}, &capabilities.features.get())};
}

static VmaAllocator createAllocator(const Context &context) {
  const vk::raii::Instance &instance = context.instance->instance;
  VmaVulkanFunctions functions{};
  functions.vkGetInstanceProcAddr =
      instance.getDispatcher()->vkGetInstanceProcAddr;
  functions.vkGetDeviceProcAddr =
      context.device.getDispatcher()->vkGetDeviceProcAddr;

  VmaAllocatorCreateInfo info{};
  info.flags = VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT;
  info.physicalDevice = *context.physical;
  info.device = *context.device;
  info.instance = *instance;
  info.pVulkanFunctions = &functions;
  info.vulkanApiVersion = kApiVersion;
  VmaAllocator allocator = nullptr;
  vk::detail::resultCheck(vk::Result(vmaCreateAllocator(&info, &allocator)),
                          "vmaCreateAllocator");
  return allocator;
}

Context::Context(std::unique_ptr<Instance> owner, size_t index)
    : instance(std::move(owner)), physical(instance->devices[index]),
      properties(physical.getProperties()), capabilities(physical),
      queueFamily(findComputeFamily(physical).value_or(0)),
      device(createDevice(physical, capabilities, queueFamily)),
      allocator(createAllocator(*this), vmaDestroyAllocator),
      queue(device, queueFamily, 0), forksAtCreation(countForks()) {}

bool Context::isInherited() const { return countForks() != forksAtCreation; }

void Context::checkUsable() const {
  if (isInherited())
    throw Error(SMALTI_DEVICE_FAILURE,
                "a Vulkan device cannot be used after fork(); start the "
                "process afresh instead");
  if (lost)
    throw getLostDeviceError();
}

void Context::wait(const vk::raii::Fence &fence) {
  try {
    // A sleeping thread takes longer to wake than a small call takes to run.
    using Clock = std::chrono::steady_clock;
    for (auto end = Clock::now() + std::chrono::microseconds(100);
         properties.deviceType != vk::PhysicalDeviceType::eCpu &&
         Clock::now() < end && fence.getStatus() == vk::Result::eNotReady;)
      ;
    // Vulkan promises that this returns, by throwing, if the device is lost.
    while (device.waitForFences(*fence, true, UINT64_MAX) ==
           vk::Result::eTimeout)
      ;
  } catch (...) {
    // The work may still be running, in memory that the caller will free.
    std::scoped_lock lock(queueMutex);
    if (queue.getDispatcher()->vkQueueWaitIdle(*queue) != VK_SUCCESS)
      lost = true;
    throw;
  }
}

void Context::submit(const vk::raii::CommandBuffer &commands,
                     const vk::raii::Fence &fence) {
  try {
    device.resetFences(*fence);
    {
      std::scoped_lock lock(queueMutex);
      queue.submit(vk::SubmitInfo({}, {}, *commands), fence);
    }
    wait(fence);
  } catch (const vk::DeviceLostError &) {
    lost = true;
    throw;
  }
}

#ifndef SMALTI_RUNTIME_VULKAN_CONTEXT_H
#define SMALTI_RUNTIME_VULKAN_CONTEXT_H

#include "vulkan/Capabilities.h"
#include "vulkan/Instance.h"

#include <vma/vk_mem_alloc.h>

#include <atomic>
#include <mutex>

namespace smalti::runtime::vulkan {

/// A logical device with its queue and allocator.
class Context {
public:
  Context(std::unique_ptr<Instance> instance, size_t index);

  /// Throws if the device is lost, or is a parent process's, which must not be
  /// touched.
  void checkUsable() const;
  bool isInherited() const;
  bool isLost() const { return lost; }
  /// Runs `commands` and waits on `fence` for them.
  void submit(const vk::raii::CommandBuffer &commands,
              const vk::raii::Fence &fence);

  std::unique_ptr<Instance> instance;
  const vk::raii::PhysicalDevice &physical;
  const vk::PhysicalDeviceProperties properties;
  const Capabilities capabilities;
  const uint32_t queueFamily;
  const vk::raii::Device device;
  const std::unique_ptr<VmaAllocator_T, void (*)(VmaAllocator)> allocator;

private:
  void wait(const vk::raii::Fence &fence);

  vk::raii::Queue queue;
  std::mutex queueMutex;
  uint64_t forksAtCreation;
  std::atomic<bool> lost = false;
};

} // namespace smalti::runtime::vulkan

#endif // SMALTI_RUNTIME_VULKAN_CONTEXT_H

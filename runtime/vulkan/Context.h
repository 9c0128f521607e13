#ifndef SMALTI_RUNTIME_VULKAN_CONTEXT_H
#define SMALTI_RUNTIME_VULKAN_CONTEXT_H

#include "vulkan/Capabilities.h"

#include <vma/vk_mem_alloc.h>

#include <mutex>

namespace smalti::runtime::vulkan {

/// The Vulkan loader and the devices that it offers.
struct Instance {
  /// Throws if there is no loader or no driver.
  Instance();

  vk::raii::Context loader;
  vk::raii::Instance instance;
  /// Those with Vulkan 1.3 and a compute queue, best first.
  std::vector<vk::raii::PhysicalDevice> devices;
};

/// A logical device with its queue and allocator.
class Context {
public:
  Context(std::unique_ptr<Instance> instance, size_t index);

  /// Throws in a child process, where the parent's device must not be touched.
  void checkProcess() const;
  bool isInherited() const;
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
  vk::raii::Queue queue;
  std::mutex queueMutex;
  uint64_t forksAtCreation;
};

/// A command buffer with what it takes to run it.
struct Commands {
  explicit Commands(Context &context);

  /// Starts the buffer afresh. It needs no barrier, since every submission is
  /// waited for.
  void begin();
  /// Orders all work recorded so far before all that follows.
  void barrier();
  /// Orders kernels recorded so far before kernels that follow.
  void kernelBarrier();
  /// Ends the buffer with its writes visible to the host.
  void end();
  void submit() { context.submit(buffer, fence); }

  Context &context;
  vk::raii::CommandPool pool;
  vk::raii::CommandBuffer buffer;
  vk::raii::Fence fence;
};

} // namespace smalti::runtime::vulkan

#endif // SMALTI_RUNTIME_VULKAN_CONTEXT_H

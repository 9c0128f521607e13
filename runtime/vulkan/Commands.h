#ifndef SMALTI_RUNTIME_VULKAN_COMMANDS_H
#define SMALTI_RUNTIME_VULKAN_COMMANDS_H

#include "vulkan/Context.h"

namespace smalti::runtime::vulkan {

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

#endif // SMALTI_RUNTIME_VULKAN_COMMANDS_H

// A Vulkan layer that makes lavapipe fail, or pass for a device that is not at
// hand. A test that links it steers it through `layer`.

#ifndef SMALTI_TEST_VULKAN_LAYER_H
#define SMALTI_TEST_VULKAN_LAYER_H

#include <vulkan/vulkan_core.h>

struct LayerState {
  /// Waits report the device lost. Python sets this, as the first member.
  bool losesDevice = false;
  /// After this many more calls, every one that can fail gives `failure`.
  int64_t callsLeft = INT64_MAX;
  VkResult failure = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  bool dropsBarriers = false;

  // What the device claims, which must be set before it is opened.
  VkPhysicalDeviceType type = VK_PHYSICAL_DEVICE_TYPE_CPU;
  /// If not, the host sees a copy of memory, which only flushing and
  /// invalidating bring into step.
  bool isCoherent = true;
  uint32_t maxWorkgroups = 65535;
  uint64_t maxBufferBytes = 1 << 30;
  uint32_t timestampBits = 64;

  uint64_t submissions = 0;
};

extern "C" LayerState layer;

#endif // SMALTI_TEST_VULKAN_LAYER_H

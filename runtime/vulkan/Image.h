#ifndef SMALTI_RUNTIME_VULKAN_IMAGE_H
#define SMALTI_RUNTIME_VULKAN_IMAGE_H

#include "Device.h"
#include "vulkan/Context.h"

namespace smalti::runtime::vulkan {

/// A 3-D RGBA image of floats, which kernels see as bits.
class Image {
public:
  /// Throws if the device's images cannot be so large.
  Image(Context &context, const ImageType &type);
  Image(const Image &) = delete;
  Image &operator=(const Image &) = delete;
  ~Image();

  const ImageType &getType() const { return type; }
  vk::ImageView getView() const { return view; }

  /// Readies the image for use, with its contents undefined.
  void recordDiscard(const vk::raii::CommandBuffer &commands) const;
  /// Into the image or out of it. The buffer holds the physical array.
  void recordCopy(const vk::raii::CommandBuffer &commands, vk::Buffer buffer,
                  Direction direction) const;

private:
  Context &context;
  ImageType type;
  vk::Extent3D extent;
  VkImage handle = nullptr;
  VmaAllocation allocation = nullptr;
  vk::raii::ImageView view = nullptr;
};

} // namespace smalti::runtime::vulkan

#endif // SMALTI_RUNTIME_VULKAN_IMAGE_H

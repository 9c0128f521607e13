#include "vulkan/Image.h"

#include "smalti/error.hpp"

#include <algorithm>

using namespace smalti;
using namespace smalti::runtime;
using namespace smalti::runtime::vulkan;

static constexpr auto kColor = vk::ImageAspectFlagBits::eColor;
static constexpr vk::ImageSubresourceRange kWhole(kColor, 0, 1, 0, 1);

Image::Image(Context &context, const ImageType &type)
    : context(context), type(type) {
  context.checkUsable();
  const std::string &model = context.capabilities.description.model;
  auto [x, y, z] = type.extents;
  uint32_t limit = context.properties.limits.maxImageDimension3D;
  if (std::ranges::max(type.extents) > limit)
    throw Error(
        SMALTI_UNSUPPORTED, "a texture takes an image of ", x, "x", y, "x", z,
        " texels, and ", model, " allows ", limit,
        " along each axis; keep it in a buffer, or pack another dimension");
  // An image cannot be empty.
  extent = vk::Extent3D(std::max<int64_t>(x, 1), std::max<int64_t>(y, 1),
                        std::max<int64_t>(z, 1));

  using Usage = vk::ImageUsageFlagBits;
  vk::ImageCreateInfo image(
      vk::ImageCreateFlagBits::eMutableFormat, vk::ImageType::e3D,
      type.isHalf ? vk::Format::eR16G16B16A16Sfloat
                  : vk::Format::eR32G32B32A32Sfloat,
      extent, 1, 1, vk::SampleCountFlagBits::e1, vk::ImageTiling::eOptimal,
      Usage::eStorage | Usage::eTransferSrc | Usage::eTransferDst);
  VmaAllocationCreateInfo memory{};
  memory.usage = VMA_MEMORY_USAGE_AUTO_PREFER_DEVICE;
  if (vmaCreateImage(context.allocator.get(), image, &memory, &handle,
                     &allocation, nullptr) != VK_SUCCESS)
    throw Error(SMALTI_OUT_OF_MEMORY, "cannot allocate an image of ", x, "x", y,
                "x", z, " texels on ", model);
  try {
    view = vk::raii::ImageView(context.device,
                               {{},
                                handle,
                                vk::ImageViewType::e3D,
                                type.isHalf ? vk::Format::eR16G16B16A16Uint
                                            : vk::Format::eR32G32B32A32Uint,
                                {},
                                kWhole});
  } catch (...) {
    vmaDestroyImage(context.allocator.get(), handle, allocation);
    throw;
  }
}

Image::~Image() {
  if (context.isInherited()) {
    view.release();
    return;
  }
  view.clear();
  vmaDestroyImage(context.allocator.get(), handle, allocation);
}

void Image::recordDiscard(const vk::raii::CommandBuffer &commands) const {
  using Access = vk::AccessFlagBits;
  constexpr auto kAll = vk::PipelineStageFlagBits::eAllCommands;
  commands.pipelineBarrier(
      kAll, kAll, {}, {}, {},
      vk::ImageMemoryBarrier(
          Access::eMemoryWrite, Access::eMemoryRead | Access::eMemoryWrite,
          vk::ImageLayout::eUndefined, vk::ImageLayout::eGeneral,
          vk::QueueFamilyIgnored, vk::QueueFamilyIgnored, handle, kWhole));
}

void Image::recordCopy(const vk::raii::CommandBuffer &commands,
                       vk::Buffer buffer, Direction direction) const {
  vk::BufferImageCopy all(0, 0, 0, {kColor, 0, 0, 1}, {}, extent);
  if (direction == Direction::In)
    commands.copyBufferToImage(buffer, handle, vk::ImageLayout::eGeneral, all);
  else
    commands.copyImageToBuffer(handle, vk::ImageLayout::eGeneral, buffer, all);
}

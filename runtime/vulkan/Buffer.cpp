#include "vulkan/Buffer.h"

#include "Tensor.h"
#include "smalti/error.hpp"
#include "vulkan/Commands.h"

#include <sys/mman.h>

#include <atomic>

using namespace smalti;
using namespace smalti::runtime::vulkan;

/// Kernels assume that buffers start on a multiple of 16 bytes, and may touch
/// the whole of the word that a tensor ends in.
static constexpr size_t kAlignment = 256;
static constexpr size_t kMaxStagingBytes = size_t{64} << 20;

static void checkResult(VkResult result) {
  vk::detail::resultCheck(vk::Result(result), "copying with a Vulkan buffer");
}

Buffer::Buffer(Context &context, size_t bytes, Use use)
    : context(context), bytes(bytes) {
  static std::atomic<uint64_t> created = 0;
  serial = ++created;
  context.checkUsable();
  using Usage = vk::BufferUsageFlagBits;
  vk::BufferCreateInfo buffer({},
                              alignUp(std::max<size_t>(bytes, 1), kAlignment),
                              Usage::eTransferSrc | Usage::eTransferDst);
  if (use != Use::Staging)
    buffer.usage |= Usage::eStorageBuffer | Usage::eShaderDeviceAddress;

  VmaAllocationCreateInfo memory{};
  bool isOnHost = use == Use::Staging || use == Use::Download;
  memory.usage = isOnHost ? VMA_MEMORY_USAGE_AUTO_PREFER_HOST
                          : VMA_MEMORY_USAGE_AUTO_PREFER_DEVICE;
  if (isOnHost ||
      context.properties.deviceType != vk::PhysicalDeviceType::eDiscreteGpu)
    memory.flags = VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT |
                   VMA_ALLOCATION_CREATE_MAPPED_BIT;
  else if (use == Use::Upload)
    memory.flags =
        VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT |
        VMA_ALLOCATION_CREATE_HOST_ACCESS_ALLOW_TRANSFER_INSTEAD_BIT |
        VMA_ALLOCATION_CREATE_MAPPED_BIT;

  uint64_t limit = context.capabilities.maxBufferBytes;
  if (buffer.size > limit)
    throw Error(SMALTI_OUT_OF_MEMORY, "cannot allocate ", bytes,
                " bytes: ", context.capabilities.description.model, " allows ",
                limit, " in one piece");
  VmaAllocationInfo made{};
  VkResult result =
      vmaCreateBufferWithAlignment(context.allocator.get(), buffer, &memory,
                                   kAlignment, &handle, &allocation, &made);
  // Out of address space, lavapipe reports success with what mmap gave it.
  if (result == VK_SUCCESS && made.pMappedData == MAP_FAILED) {
    vmaDestroyBuffer(context.allocator.get(), handle, allocation);
    result = VK_ERROR_MEMORY_MAP_FAILED;
  }
  if (result != VK_SUCCESS)
    throw Error(SMALTI_OUT_OF_MEMORY, "cannot allocate ", bytes, " bytes on ",
                context.capabilities.description.model);
  mapped = made.pMappedData != nullptr;
  if (use != Use::Staging)
    address = context.device.getBufferAddress({getHandle()});
}

Buffer::~Buffer() {
  if (!context.isInherited())
    vmaDestroyBuffer(context.allocator.get(), handle, allocation);
}

void Buffer::copy(const Buffer &from, const Buffer &to, vk::BufferCopy region) {
  Commands commands(context);
  commands.begin();
  commands.buffer.copyBuffer(from.handle, to.handle, region);
  commands.end();
  commands.submit();
}

void Buffer::write(std::span<const std::byte> source, size_t offset) {
  context.checkUsable();
  if (source.empty())
    return;
  if (mapped) {
    // Memory that is not coherent is flushed in whole atoms, so the host's view
    // of what follows in the last one must not be stale.
    if (size_t end = offset + source.size(); end < bytes)
      checkResult(
          vmaInvalidateAllocation(context.allocator.get(), allocation, end, 1));
    checkResult(vmaCopyMemoryToAllocation(context.allocator.get(),
                                          source.data(), allocation, offset,
                                          source.size()));
    return;
  }
  Buffer staging(context, std::min(source.size(), kMaxStagingBytes),
                 Use::Staging);
  for (size_t done = 0; done < source.size(); done += staging.bytes) {
    size_t count = std::min(source.size() - done, staging.bytes);
    staging.write(source.subspan(done, count), /*offset=*/0);
    copy(staging, *this, {0, offset + done, count});
  }
}

void Buffer::read(std::span<std::byte> destination) {
  context.checkUsable();
  if (destination.empty())
    return;
  if (mapped) {
    checkResult(vmaCopyAllocationToMemory(context.allocator.get(), allocation,
                                          0, destination.data(),
                                          destination.size()));
    return;
  }
  Buffer staging(context, std::min(destination.size(), kMaxStagingBytes),
                 Use::Staging);
  for (size_t done = 0; done < destination.size(); done += staging.bytes) {
    size_t count = std::min(destination.size() - done, staging.bytes);
    copy(*this, staging, {done, 0, count});
    staging.read(destination.subspan(done, count));
  }
}

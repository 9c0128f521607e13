#ifndef SMALTI_RUNTIME_VULKAN_BUFFER_H
#define SMALTI_RUNTIME_VULKAN_BUFFER_H

#include "Device.h"
#include "vulkan/Context.h"

namespace smalti::runtime::vulkan {

class Buffer : public Memory {
public:
  enum class Use : uint8_t {
    /// Kernels address it. The host can map it unless the GPU is discrete.
    Kernels,
    /// The same, but the host can write it if a discrete GPU allows that.
    Upload,
    /// Kernels address it in the host's memory.
    Download,
    /// The host maps it, to copy to or from a buffer that it cannot.
    Staging,
  };

  Buffer(Context &context, size_t bytes, Use use);
  Buffer(const Buffer &) = delete;
  Buffer &operator=(const Buffer &) = delete;
  ~Buffer() override;

  vk::Buffer getHandle() const { return handle; }
  /// No other buffer of the process has had it.
  uint64_t getSerial() const { return serial; }
  size_t getBytes() const { return bytes; }
  bool isMapped() const { return mapped; }

  uint64_t getAddress() const override { return address; }
  void write(std::span<const std::byte> source, size_t offset) override;
  void read(std::span<std::byte> destination) override;

private:
  void copy(const Buffer &from, const Buffer &to, vk::BufferCopy region);

  Context &context;
  size_t bytes;
  bool mapped = false;
  VkBuffer handle = nullptr;
  VmaAllocation allocation = nullptr;
  uint64_t address = 0;
  uint64_t serial;
};

} // namespace smalti::runtime::vulkan

#endif // SMALTI_RUNTIME_VULKAN_BUFFER_H

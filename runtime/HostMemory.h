#ifndef SMALTI_RUNTIME_HOSTMEMORY_H
#define SMALTI_RUNTIME_HOSTMEMORY_H

#include "Device.h"

namespace smalti::runtime {

inline constexpr size_t kPageBytes = 4096;

/// Starts on a page, and lies in huge pages as far as it fills them.
class HostMemory : public Memory {
public:
  explicit HostMemory(size_t bytes);

  std::byte *get() const { return data; }
  uint64_t getAddress() const override {
    return reinterpret_cast<uint64_t>(data);
  }
  void write(std::span<const std::byte> source, size_t offset) override;
  void read(std::span<std::byte> destination) override;

private:
  std::unique_ptr<void, void (*)(void *)> block;
  std::byte *data = nullptr;
};

/// Gives the system back the pages that lie wholly in `part` of a HostMemory.
void releasePages(std::span<const std::byte> part);

} // namespace smalti::runtime

#endif // SMALTI_RUNTIME_HOSTMEMORY_H

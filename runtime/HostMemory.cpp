#include "HostMemory.h"

#include "Tensor.h"
#include "smalti/error.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

using namespace smalti;
using namespace smalti::runtime;

static constexpr size_t kHugePageBytes = size_t{2} << 20;

/// Advises on the units of `unit` bytes that lie wholly in `range`.
static void advise(std::span<const std::byte> range, size_t unit, int advice) {
  auto start = reinterpret_cast<uintptr_t>(range.data());
  size_t skipped = alignUp(start, unit) - start;
  if (range.size() >= skipped + unit)
    madvise(const_cast<std::byte *>(range.data()) + skipped,
            (range.size() - skipped) / unit * unit, advice);
}

HostMemory::HostMemory(size_t bytes) : block(nullptr, std::free) {
  // Aligned by hand, since glibc's aligned_alloc cannot reuse the place of a
  // freed block of the same size. What is skipped is never touched.
  size_t alignment = bytes >= kHugePageBytes ? kHugePageBytes : kPageBytes;
  size_t padded = alignUp(bytes, kPageBytes), space = padded + alignment;
  block.reset(std::malloc(space));
  if (!block)
    throw Error(SMALTI_OUT_OF_MEMORY, "cannot allocate ", bytes, " bytes");
  void *start = block.get();
  data = static_cast<std::byte *>(std::align(alignment, padded, start, space));
  advise({data, padded}, kHugePageBytes, MADV_HUGEPAGE);
}

void HostMemory::write(std::span<const std::byte> source, size_t offset) {
  std::ranges::copy(source, data + offset);
}

void HostMemory::read(std::span<std::byte> destination) {
  std::copy_n(data, destination.size(), destination.begin());
}

void runtime::releasePages(std::span<const std::byte> part) {
  advise(part, sysconf(_SC_PAGESIZE), MADV_DONTNEED);
}

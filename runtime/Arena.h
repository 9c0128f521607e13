#ifndef SMALTI_RUNTIME_ARENA_H
#define SMALTI_RUNTIME_ARENA_H

#include <cstddef>
#include <cstdint>
#include <span>

namespace smalti::runtime {

/// A temporary buffer, alive from dispatch `first` through dispatch `last`.
struct Temporary {
  uint32_t first = UINT32_MAX;
  uint32_t last = 0;
  size_t bytes = 0;
  size_t offset = 0;
};

/// Sets offsets so that buffers alive at once do not overlap, and returns the
/// bytes that they need together.
size_t placeInArena(std::span<Temporary> temporaries);

} // namespace smalti::runtime

#endif // SMALTI_RUNTIME_ARENA_H

#include "Arena.h"

#include "Tensor.h"

#include <algorithm>
#include <vector>

using namespace smalti::runtime;

/// A whole number of cache lines on every device.
static constexpr size_t kAlignment = 256;

size_t smalti::runtime::placeInArena(std::span<Temporary> temporaries) {
  std::vector<Temporary *> largestFirst;
  for (Temporary &temporary : temporaries)
    largestFirst.push_back(&temporary);
  std::ranges::stable_sort(largestFirst, std::greater(), &Temporary::bytes);

  std::vector<const Temporary *> byOffset;
  size_t total = 0;
  for (Temporary *next : largestFirst) {
    // Take the first gap among the buffers that are alive with this one.
    next->offset = 0;
    for (const Temporary *placed : byOffset) {
      if (placed->last < next->first || next->last < placed->first)
        continue;
      if (next->offset + next->bytes <= placed->offset)
        break;
      next->offset = std::max(
          next->offset, alignUp(placed->offset + placed->bytes, kAlignment));
    }
    byOffset.insert(std::ranges::upper_bound(byOffset, next->offset, {},
                                             &Temporary::offset),
                    next);
    total = std::max(total, next->offset + next->bytes);
  }
  return total;
}

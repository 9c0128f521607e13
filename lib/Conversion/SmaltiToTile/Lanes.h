#ifndef SMALTI_LIB_CONVERSION_SMALTITOTILE_LANES_H
#define SMALTI_LIB_CONVERSION_SMALTITOTILE_LANES_H

#include "KernelBuilder.h"

namespace smalti {

/// Where in registers one element is.
struct Lane {
  Value vector;
  int64_t index = 0;

  bool operator==(const Lane &) const = default;
};

/// A tile's elements in row-major order, wherever each happens to be.
/// Transposing or broadcasting only reorders this list; `gather` pays for it.
using Lanes = SmallVector<Lane>;

Lanes getLanes(Value vector);

/// A vector of each list's lanes. Asking for all at once lets them share
/// shuffles, so that an n by n transpose takes n log n of them.
Values gather(KernelBuilder &builder, ArrayRef<Lanes> wanted);

} // namespace smalti

#endif // SMALTI_LIB_CONVERSION_SMALTITOTILE_LANES_H

#ifndef SMALTI_RUNTIME_TENSOR_H
#define SMALTI_RUNTIME_TENSOR_H

#include "smalti/runtime.h"

#include <cstddef>

namespace smalti::runtime {

/// No allocation comes near this, and sums of such sizes cannot overflow.
inline constexpr size_t kMaxTensorBytes = size_t{1} << 48;

/// The size of `tensor`. Throws if that is past `kMaxTensorBytes`.
size_t checkedBytes(const smalti_tensor &tensor);

constexpr size_t alignUp(size_t value, size_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

} // namespace smalti::runtime

#endif // SMALTI_RUNTIME_TENSOR_H

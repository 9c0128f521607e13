#ifndef SMALTI_DRIVER_HOSTTENSOR_H
#define SMALTI_DRIVER_HOSTTENSOR_H

#include "smalti/tensor.hpp"

namespace smalti {

/// A tensor that owns its memory, which starts on a cache line.
class HostTensor {
public:
  /// Leaves the elements unset.
  explicit HostTensor(const smalti_tensor &type);

  /// From NumPy's form, in which a 4-bit element has a byte to itself. `bytes`
  /// must be `getArrayBytes(type)` long.
  static HostTensor fromArray(const smalti_tensor &type, const void *bytes);
  /// To that form.
  void toArray(void *bytes) const;

  const smalti_tensor &get() const { return tensor; }

private:
  smalti_tensor tensor;
  std::unique_ptr<void, void (*)(void *)> memory;
};

/// The size of a tensor in NumPy's form.
size_t getArrayBytes(const smalti_tensor &type);
int64_t countElements(const smalti_tensor &type);

} // namespace smalti

#endif // SMALTI_DRIVER_HOSTTENSOR_H

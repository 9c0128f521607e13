// Tensors of made-up elements.

#ifndef SMALTI_DRIVER_FILLING_H
#define SMALTI_DRIVER_FILLING_H

#include "smalti/Driver/HostTensor.h"
#include "smalti/Support/LLVM.h"

#include <random>

namespace smalti {

Type getElementType(smalti_dtype dtype);

HostTensor fillTensor(const smalti_tensor &type,
                      function_ref<uint64_t(int64_t)> getBits);
/// Integers over their whole range, or floats from -1 to 1.
HostTensor makeRandomTensor(const smalti_tensor &type, std::mt19937_64 &random);

} // namespace smalti

#endif // SMALTI_DRIVER_FILLING_H

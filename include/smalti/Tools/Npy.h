#ifndef SMALTI_TOOLS_NPY_H
#define SMALTI_TOOLS_NPY_H

#include "smalti/Driver/HostTensor.h"

namespace smalti {

/// Reads a .npy file of version 1 to 3, in either order and byte order. A type
/// that .npy cannot name is read from raw bits if it is the `expected` one.
HostTensor parseNpy(std::string_view file, smalti_dtype expected);

/// A type that .npy cannot name is written as unsigned integers of raw bits.
std::string formatNpy(const HostTensor &tensor);

} // namespace smalti

#endif // SMALTI_TOOLS_NPY_H

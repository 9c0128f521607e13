// Tensors on the command line and on the screen.

#ifndef SMALTI_LIB_TOOLS_TENSORTEXT_H
#define SMALTI_LIB_TOOLS_TENSORTEXT_H

#include "smalti/Driver/Filling.h"

namespace smalti {

/// From "2x3xf32" (random), "2x3xf32=1" (all ones) or "3xi8=1,-2,3". Nothing if
/// `text` does not start with such a type.
std::optional<HostTensor> parseTensor(StringRef text, std::mt19937_64 &random);

/// Nested brackets, a row to a line. With `abridge`, a large tensor shows only
/// its corners.
void printTensor(raw_ostream &out, const smalti_tensor &tensor, bool abridge);

} // namespace smalti

#endif // SMALTI_LIB_TOOLS_TENSORTEXT_H

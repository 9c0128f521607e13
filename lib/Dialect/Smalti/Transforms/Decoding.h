// Stored elements as the factors of a product.

#ifndef SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_DECODING_H
#define SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_DECODING_H

#include "Formulas.h"

namespace smalti {

/// Whether the zero point, if any, is known to be a value of the tensor's own
/// integer type.
bool hasSmallZeroPoint(const Quantized &value);

/// `x - zero` as an i8, for 4-bit integers and a small zero point.
Expr decodeNibble(const Typed &x, const std::optional<Typed> &zero);

/// `x - zero` as a float of `type`, which must hold it exactly. With
/// `computesHalves`, an f16 is made without going through f32.
Expr decodeExactly(const Typed &x, const std::optional<Typed> &zero, Type type,
                   bool computesHalves);

} // namespace smalti

#endif // SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_DECODING_H

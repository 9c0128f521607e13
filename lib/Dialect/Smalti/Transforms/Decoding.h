// Stored elements as the factors of a product.

#ifndef SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_DECODING_H
#define SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_DECODING_H

#include "Formulas.h"
#include "smalti/Dialect/Plan/IR/Plan.h"

namespace smalti {

/// Whether the zero point, if any, is known to be a value of the tensor's own
/// integer type.
bool hasSmallZeroPoint(const Quantized &value);

/// `x - zero` as an i8, for 4-bit integers and a small zero point.
Expr decodeNibble(const Typed &x, const std::optional<Typed> &zero);

/// `x - zero` as a float of `type`, which must hold it exactly. The target may
/// be null.
Expr decodeExactly(const Typed &x, const std::optional<Typed> &zero, Type type,
                   plan::TargetAttr target);

} // namespace smalti

#endif // SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_DECODING_H

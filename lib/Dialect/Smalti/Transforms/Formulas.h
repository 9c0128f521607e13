// The arithmetic of quantization, as scalar IR that serves every device.
// Element types here keep their signs; the values that have them do not.

#ifndef SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_FORMULAS_H
#define SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_FORMULAS_H

#include "smalti/Dialect/Smalti/IR/Quantization.h"
#include "smalti/Support/Expr.h"
#include "smalti/Support/FloatFormat.h"

namespace smalti {

/// An element, and the type that it has in its tensor.
struct Typed {
  Expr value;
  Type type;
};

/// One element's scale and zero point.
struct ScalarParameters {
  std::optional<Typed> scale, zeroPoint;
};

/// The integer `x`, extended as its sign says.
Expr toI32(const Typed &x);
Expr toF32(const Typed &x);
/// The i32 `x`, clamped and then truncated to `type`.
Expr saturate(Expr x, int64_t least, int64_t greatest, Type type);

/// `fl(f32(x - zeroPoint) * scale)`.
Expr dequantize(const Typed &x, const ScalarParameters &parameters);

/// The f32 `x` as a `type`. `random`, if given, is 32 bits to round by.
Expr quantize(Expr x, const ScalarParameters &parameters, Type type,
              const Rounding &rounding, Value random = nullptr);

/// `x` as a `type`, with one rounding.
Expr convert(const Typed &x, Type type, const Rounding &rounding, Value random);

/// The scale, of `type`, that takes the f32 `extent` to `steps`. Never 0.
Expr chooseScale(Expr extent, double steps, Type type);

} // namespace smalti

#endif // SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_FORMULAS_H

#ifndef SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_ACTIVATIONS_H
#define SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_ACTIVATIONS_H

#include "smalti/Dialect/Smalti/IR/Smalti.h"
#include "smalti/Support/Expr.h"

namespace smalti {

/// The function of the f32 `x`, in arithmetic and `math.exp`.
Expr activate(UnaryKind kind, Expr x);

} // namespace smalti

#endif // SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_ACTIVATIONS_H

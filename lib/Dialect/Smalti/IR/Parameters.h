// Checks of quantization that the verifiers share.

#ifndef SMALTI_LIB_DIALECT_SMALTI_IR_PARAMETERS_H
#define SMALTI_LIB_DIALECT_SMALTI_IR_PARAMETERS_H

#include "Shapes.h"
#include "smalti/Dialect/Smalti/IR/Quantization.h"

namespace smalti {

inline bool hasAtMost(Type element, unsigned bits) {
  return element.isIntOrFloat() && element.getIntOrFloatBitWidth() <= bits;
}

inline bool isComputeFloat(Type element) {
  return isa<Float32Type, Float16Type, BFloat16Type>(element);
}

inline bool isScaleType(Type type) {
  auto tensor = cast<RankedTensorType>(type);
  return !tensor.getEncoding() &&
         (isComputeFloat(tensor.getElementType()) ||
          isa<Float8E8M0FNUType>(tensor.getElementType()));
}

/// The shapes and types of the parameters of what the op calls `role`.
LogicalResult verifyParameters(Operation *op, const Quantized &value,
                               StringRef role);
/// The options for a result of `element`, and that each quantization can be
/// looked up.
LogicalResult verifyRounding(Operation *op, const Rounding &rounding,
                             Type element);

} // namespace smalti

#endif // SMALTI_LIB_DIALECT_SMALTI_IR_PARAMETERS_H

// What the parts of --smalti-raise-linalg share. Each `raise` builds what
// replaces the op's results, or reports why it cannot.

#ifndef SMALTI_LIB_CONVERSION_LINALGTOSMALTI_RAISING_H
#define SMALTI_LIB_CONVERSION_LINALGTOSMALTI_RAISING_H

#include "smalti/Dialect/Smalti/IR/Smalti.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Quant/IR/QuantTypes.h"

namespace smalti {

using Raised = FailureOr<SmallVector<Value>>;

inline InFlightDiagnostic refuse(Operation *op) {
  return op->emitError() << "cannot compile '" << op->getName() << "': ";
}

/// A null value is a failure.
inline Raised only(Value value) {
  if (!value)
    return failure();
  return SmallVector<Value>{value};
}

/// Looks through `tensor.empty`, so that it can die.
SmallVector<OpFoldResult> getSizes(OpBuilder &builder, Value tensor);
SmallVector<OpFoldResult> getLoopSizes(OpBuilder &builder, linalg::LinalgOp op);
/// The values of `sizes` at the `?`s of `type`.
SmallVector<Value> getDynamicSizes(ImplicitLocOpBuilder &builder,
                                   ShapedType type,
                                   ArrayRef<OpFoldResult> sizes);
OpFoldResult multiplySizes(ImplicitLocOpBuilder &builder,
                           ArrayRef<OpFoldResult> sizes);
Value reshape(ImplicitLocOpBuilder &builder, Value tensor, ShapedType type,
              ArrayRef<OpFoldResult> sizes);
/// The same elements as a tensor of `type`, which may differ in their sign and
/// in the sizes that it knows.
Value retype(ImplicitLocOpBuilder &builder, Value tensor, Type type);
/// The tensor of rank 0 from which `scalar` was extracted, or null.
Value getExtractedFrom(Value scalar);

/// What a scalar region computes for `op`, on these operands. Null, after an
/// error, for an op that no device would compute as MLIR defines it.
Value raiseScalar(ImplicitLocOpBuilder &body, Operation *op,
                  ValueRange operands);

Raised raiseContraction(ImplicitLocOpBuilder &builder, linalg::LinalgOp op);
Raised raiseMmt4d(ImplicitLocOpBuilder &builder, linalg::Mmt4DOp op);
Raised raiseElementwise(ImplicitLocOpBuilder &builder, linalg::LinalgOp op);
/// For an arith or math op on tensors.
Raised raiseMappable(ImplicitLocOpBuilder &builder, Operation *op);
Raised raiseFill(ImplicitLocOpBuilder &builder, Operation *op, Value scalar,
                 ArrayRef<OpFoldResult> sizes);
/// For the ops of other dialects that make shapes, sizes and constants. It
/// gives no values for one that stays.
Raised raiseShaping(ImplicitLocOpBuilder &builder, Operation *op);

/// `type`, with any quantized elements as the integers that store them.
Type getStorageType(Type type);
/// For an op of the quant dialect, whose types are storage types by now.
Raised raiseQuantCast(ImplicitLocOpBuilder &builder, Operation *op,
                      quant::QuantizedType type);

} // namespace smalti

#endif // SMALTI_LIB_CONVERSION_LINALGTOSMALTI_RAISING_H

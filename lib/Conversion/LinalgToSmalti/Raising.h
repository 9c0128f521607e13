// What the parts of --smalti-raise-linalg share. Each `raise` builds what
// replaces the op's results, or reports why it cannot.

#ifndef SMALTI_LIB_CONVERSION_LINALGTOSMALTI_RAISING_H
#define SMALTI_LIB_CONVERSION_LINALGTOSMALTI_RAISING_H

#include "smalti/Dialect/Smalti/Transforms/Sizes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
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

Sizes getLoopSizes(OpBuilder &builder, linalg::LinalgOp op);
/// `tensor`, copied if it is not a `type` already.
Value retype(ImplicitLocOpBuilder &builder, Value tensor, Type type);
/// The tensor of rank 0 from which `scalar` was extracted, or null.
Value getExtractedFrom(Value scalar);

/// What a scalar region computes for `op`, on these operands. Null, after an
/// error, for an op that no device would compute as MLIR defines it.
Value raiseScalar(ImplicitLocOpBuilder &body, Operation *op,
                  ValueRange operands);

/// It gives no values for a reduction that is no product of matrices.
Raised raiseContraction(ImplicitLocOpBuilder &builder, linalg::LinalgOp op);
Raised raiseMmt4d(ImplicitLocOpBuilder &builder, linalg::Mmt4DOp op);
/// For an elementwise op or a reduction.
Raised raiseLoops(ImplicitLocOpBuilder &builder, linalg::LinalgOp op);
Raised raiseSoftmax(ImplicitLocOpBuilder &builder, linalg::SoftmaxOp op);
/// For an arith or math op on tensors.
Raised raiseMappable(ImplicitLocOpBuilder &builder, Operation *op);
Raised raiseFill(ImplicitLocOpBuilder &builder, Operation *op, Value scalar,
                 ArrayRef<OpFoldResult> sizes);
/// For the ops of other dialects that make shapes, sizes and constants. It
/// gives no values for one that stays.
Raised raiseShaping(ImplicitLocOpBuilder &builder, Operation *op);

/// Refuses a size whose formula nests too deeply.
LogicalResult checkSizeFormulas(func::FuncOp function);
void storeBooleansAsBytes(func::FuncOp function);

/// `type`, with any quantized elements as the integers that store them.
Type getStorageType(Type type);
/// For an op of the quant dialect, whose types are storage types by now.
Raised raiseQuantCast(ImplicitLocOpBuilder &builder, Operation *op,
                      quant::QuantizedType type);

} // namespace smalti

#endif // SMALTI_LIB_CONVERSION_LINALGTOSMALTI_RAISING_H

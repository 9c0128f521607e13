#ifndef SMALTI_LIB_REFERENCE_FRAME_H
#define SMALTI_LIB_REFERENCE_FRAME_H

#include "smalti/Reference/Interpreter.h"
#include "smalti/Reference/ScalarEvaluator.h"

namespace smalti::reference {

/// The values that a running function has so far.
struct Frame {
  const Tensor &get(Value tensor) const { return tensors.find(tensor)->second; }
  Shape getSizes(ArrayRef<OpFoldResult> mixed) const;

  DenseMap<Value, Tensor> tensors;
  DenseMap<Value, int64_t> sizes;
};

/// Reports at `op` unless `tensor` has `shape`. `role` names the tensor.
LogicalResult expectShape(Operation *op, StringRef role, const Tensor &tensor,
                          IndexRef shape);
/// The run-time shape to which `operands` broadcast. Only a static 1 stretches.
/// The last `skipped` dimensions of each take no part.
FailureOr<Shape> broadcastShapes(Operation *op, const Frame &frame,
                                 ValueRange operands, size_t skipped = 0);

/// The batch, M and N of `lhs[batch..., m, k] * rhs[batch..., k, n]`, summed
/// over k in `sum`. The operands' batches broadcast to `batch`.
Tensor multiply(const Tensor &lhs, const Tensor &rhs, IndexRef batch, Type sum);

FailureOr<Tensor> run(MatmulOp op, const Frame &frame);
FailureOr<Tensor> run(Mmt4dOp op, const Frame &frame);
FailureOr<Tensor> run(PackOp op, const Frame &frame);
FailureOr<Tensor> run(UnpackOp op, const Frame &frame);
FailureOr<Tensor> run(MapOp op, const Frame &frame);
FailureOr<Tensor> run(ContractionOp op, const Frame &frame);

} // namespace smalti::reference

#endif // SMALTI_LIB_REFERENCE_FRAME_H

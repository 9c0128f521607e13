#ifndef SMALTI_LIB_REFERENCE_FRAME_H
#define SMALTI_LIB_REFERENCE_FRAME_H

#include "smalti/Reference/Interpreter.h"
#include "smalti/Reference/ScalarEvaluator.h"

namespace smalti::reference {

/// The error that a device may make in a function such as `exp`, for each unit.
inline constexpr double kFunctionError = 0x1p-20;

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
/// The same for `operand`, which may be an argument whose padding has been
/// taken for elements.
LogicalResult expectHeld(Operation *op, Value operand, const Frame &frame,
                         IndexRef shape);
/// The run-time shape to which `operands` broadcast. Only a static 1 stretches.
/// The last `skipped` dimensions of each take no part.
FailureOr<Shape> broadcastShapes(Operation *op, const Frame &frame,
                                 ValueRange operands, size_t skipped = 0);

/// The place in a tensor that `layout` gives to the loops' `index`.
Shape locate(const Layout &layout, IndexRef index);
/// The distance between two values. It is infinite if just one is NaN, and
/// never 0, so that it leaves the sign of a zero open.
double measureChange(uint64_t from, uint64_t to, Type type);
/// `function` of `arguments`, with the slack that moving them within theirs
/// makes.
Element evaluate(function_ref<uint64_t(ArrayRef<uint64_t>)> function,
                 ArrayRef<Element> arguments, TypeRange types, Type resultType);
/// The 32 random bits of element number `index`, by Philox4x32-10.
uint32_t getRandomBits(uint64_t seed, uint64_t index);

/// The batch, M and N of `lhs[batch..., m, k] * rhs[batch..., k, n]`, summed
/// over k in `sum`. The operands' batches broadcast to `batch`.
Tensor multiply(const Tensor &lhs, const Tensor &rhs, IndexRef batch, Type sum,
                bool mayUseHalves = false);

/// `values` combined over each row, where `rows` gives a row's place.
Tensor reduce(ReduceKind kind, const Tensor &values, const Layout &rows);

/// The most that rounding to the float `type` moves `value`.
double getRoundingError(double value, Type type);

FailureOr<Tensor> run(MatmulOp op, const Frame &frame);
FailureOr<Tensor> run(Mmt4dOp op, const Frame &frame);
FailureOr<Tensor> run(PackOp op, const Frame &frame);
FailureOr<Tensor> run(UnpackOp op, const Frame &frame);
FailureOr<Tensor> run(ReorderOp op, const Frame &frame);
FailureOr<Tensor> run(QuantizeOp op, const Frame &frame);
FailureOr<Tensor> run(DequantizeOp op, const Frame &frame);
FailureOr<Tensor> run(BinaryOp op, const Frame &frame);
FailureOr<Tensor> run(UnaryOp op, const Frame &frame);
FailureOr<Tensor> run(SizedOp op, const Frame &frame);
FailureOr<Tensor> run(ReshapeOp op, const Frame &frame);
/// Puts the scale and the zero point in `frame` itself.
FailureOr<Tensor> run(DynamicQuantizeOp op, Frame &frame);
FailureOr<Tensor> run(SliceOp op, const Frame &frame);
FailureOr<Tensor> run(GatherOp op, const Frame &frame);
FailureOr<Tensor> run(IotaOp op, const Frame &frame);
FailureOr<Tensor> run(ConcatOp op, const Frame &frame);
FailureOr<Tensor> run(MapOp op, const Frame &frame);
FailureOr<Tensor> run(ContractionOp op, const Frame &frame);

} // namespace smalti::reference

#endif // SMALTI_LIB_REFERENCE_FRAME_H

#include "Shapes.h"
#include "smalti/Dialect/Smalti/IR/Smalti.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace smalti;

bool smalti::isWindow(Value tensor) {
  return isa_and_present<SliceOp, GatherOp, IotaOp>(tensor.getDefiningOp());
}

static bool holdsIndices(RankedTensorType type) {
  Type element = type.getElementType();
  return element.isSignlessInteger(32) || element.isSignlessInteger(64);
}

/// C2, for an op whose result has the elements of `sources`.
static LogicalResult verifyElements(Operation *op, ValueRange sources) {
  Type element = getElementTypeOrSelf(op->getResult(0));
  auto hasEncoding = [](Type type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor && tensor.getEncoding();
  };
  if (llvm::any_of(op->getOperandTypes(), hasEncoding) ||
      hasEncoding(op->getResultTypes()[0]) ||
      llvm::any_of(sources, [&](Value source) {
        return getElementTypeOrSelf(source) != element;
      }))
    return violates(op, 2) << "expected one element type, and no layout";
  return success();
}

/// C3.
static LogicalResult verifyResultShape(Operation *op, ArrayRef<int64_t> shape) {
  if (cast<ShapedType>(op->getResultTypes()[0]).getShape() == shape)
    return success();
  return violates(op, 3) << "expected the result to be " << formatShape(shape);
}

//===----------------------------------------------------------------------===//
// SliceOp
//===----------------------------------------------------------------------===//

void SliceOp::build(OpBuilder &builder, OperationState &state, Value source,
                    ArrayRef<OpFoldResult> starts, ArrayRef<OpFoldResult> sizes,
                    ArrayRef<int64_t> steps) {
  auto [staticStarts, dynamicStarts] = decomposeMixedValues(starts);
  auto [staticSizes, dynamicSizes] = decomposeMixedValues(sizes);
  build(builder, state,
        RankedTensorType::get(staticSizes, getElementTypeOrSelf(source)),
        source, dynamicStarts, dynamicSizes, staticStarts, staticSizes, steps);
}

SmallVector<OpFoldResult> SliceOp::getStarts() {
  return getMixedValues(getStaticStarts(), getDynamicStarts(), getContext());
}

SmallVector<OpFoldResult> SliceOp::getSizes() {
  return getMixedValues(getStaticSizes(), getDynamicSizes(), getContext());
}

LogicalResult SliceOp::verify() {
  ArrayRef<int64_t> shape = getSource().getType().getShape();
  auto isList = [&](ArrayRef<int64_t> numbers, ValueRange dynamic) {
    return numbers.size() == shape.size() &&
           llvm::count(numbers, ShapedType::kDynamic) == std::ssize(dynamic) &&
           llvm::all_of(numbers, [](int64_t number) {
             return ShapedType::isDynamic(number) ||
                    std::abs(number) <= kMaxElements;
           });
  };
  if (!isList(getStaticStarts(), getDynamicStarts()) ||
      !isList(getStaticSizes(), getDynamicSizes()) || !isList(getSteps(), {}) ||
      llvm::is_contained(getSteps(), 0))
    return violates(*this, 1)
           << "expected " << shape.size()
           << " starts, sizes and steps of at most 2^44, and no step of 0";
  if (failed(verifyElements(*this, getSource())) ||
      failed(verifyResultShape(*this, getStaticSizes())))
    return failure();

  for (auto [dim, extent, start, size, step] : llvm::enumerate(
           shape, getStaticStarts(), getStaticSizes(), getSteps())) {
    if (!ShapedType::isStaticShape({extent, start, size}) || size == 0)
      continue;
    int64_t room = step > 0 ? extent - 1 - start : start;
    if (start < 0 || start >= extent || size - 1 > room / std::abs(step))
      return violates(*this, 3) << "expected the slice to lie within the "
                                << extent << " elements of dimension " << dim;
  }
  return success();
}

//===----------------------------------------------------------------------===//
// GatherOp
//===----------------------------------------------------------------------===//

static SmallVector<int64_t> getGatheredShape(Value source, Value indices,
                                             int64_t axis) {
  SmallVector<int64_t> shape(cast<ShapedType>(source.getType()).getShape());
  ArrayRef<int64_t> picked = cast<ShapedType>(indices.getType()).getShape();
  return replaceAxis(shape, axis, picked);
}

void GatherOp::build(OpBuilder &builder, OperationState &state, Value source,
                     Value indices, int64_t axis) {
  build(builder, state,
        RankedTensorType::get(getGatheredShape(source, indices, axis),
                              getElementTypeOrSelf(source)),
        source, indices, axis);
}

LogicalResult GatherOp::verify() {
  if (getAxis() >= getSource().getType().getShape().size() ||
      !holdsIndices(getIndices().getType()))
    return violates(*this, 1)
           << "expected an axis of the source, and indices of i32 or i64";
  if (failed(verifyElements(*this, getSource())))
    return failure();
  return verifyResultShape(
      *this, getGatheredShape(getSource(), getIndices(), getAxis()));
}

//===----------------------------------------------------------------------===//
// IotaOp
//===----------------------------------------------------------------------===//

OpFoldResult IotaOp::getSize() {
  if (getDynamicSize())
    return getDynamicSize();
  return getAsIndexOpFoldResult(getContext(), getType().getDimSize(0));
}

LogicalResult IotaOp::verify() {
  if (getType().getRank() != 1 || !holdsIndices(getType()) ||
      getType().getEncoding())
    return violates(*this, 1) << "expected i32 or i64 of rank 1";
  if (bool(getDynamicSize()) != getType().isDynamicDim(0))
    return violates(*this, 2) << "expected a size for a '?', and only for that";
  return success();
}

//===----------------------------------------------------------------------===//
// ConcatOp
//===----------------------------------------------------------------------===//

LogicalResult ConcatOp::verify() {
  ArrayRef<int64_t> shape = getType().getShape();
  if (getParts().empty() || getAxis() >= shape.size())
    return violates(*this, 1) << "expected parts, and an axis of the result";
  if (failed(verifyElements(*this, getParts())))
    return failure();

  SmallVector<int64_t> others(shape), lengths;
  others[getAxis()] = ShapedType::kDynamic;
  for (Type type : getParts().getTypes()) {
    auto part = cast<ShapedType>(type);
    if (failed(verifyCompatibleShape(part.getShape(), others)))
      return violates(*this, 3)
             << "expected " << type << " to be " << formatShape(others);
    lengths.push_back(part.getDimSize(getAxis()));
  }
  if (!ShapedType::isStaticShape(lengths))
    return success();
  uint64_t length = 0;
  for (uint64_t part : lengths)
    length = llvm::SaturatingAdd(length, part);
  if (!mayEqual(static_cast<int64_t>(length), shape[getAxis()]))
    return violates(*this, 3) << "expected the result to have " << length
                              << " elements along the axis";
  return success();
}

#include "Shapes.h"
#include "smalti/Dialect/Smalti/IR/Quantization.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace smalti;

static bool isScaleType(RankedTensorType type) {
  return !type.getEncoding() &&
         isa<Float32Type, Float16Type, BFloat16Type, Float8E8M0FNUType>(
             type.getElementType());
}

static bool hasAtMost(Type element, unsigned bits) {
  return element.isIntOrFloat() && element.getIntOrFloatBitWidth() <= bits;
}

static bool areValidBlocks(std::optional<ArrayRef<int64_t>> blocks) {
  return !blocks || llvm::all_of(*blocks, [](int64_t block) {
    return block >= 0 && block <= Layout::kMaxBlock;
  });
}

LogicalResult QuantizationOp::verify() {
  if (getScale() && !isScaleType(getScale().getType()))
    return violates(*this, 1)
           << "expected a scale of f32, f16, bf16 or f8E8M0FNU "
              "without a layout, not "
           << getScale().getType();
  if (getZeroPoint() && (getZeroPoint().getType().getEncoding() ||
                         !hasAtMost(getElementTypeOrSelf(getZeroPoint()), 32)))
    return violates(*this, 1) << "expected a zero point of at most 32 bits "
                                 "without a layout, not "
                              << getZeroPoint().getType();

  if (DenseFPElementsAttr scales;
      getScale() && matchPattern(getScale(), m_Constant(&scales))) {
    for (auto [index, scale] : llvm::enumerate(scales.getValues<APFloat>())) {
      if (!scale.isFiniteNonZero())
        return violates(*this, 2)
               << "expected a scale that is finite and not zero, but element "
               << index << " is " << scale.convertToDouble();
      if (scales.isSplat())
        break;
    }
  }
  if ((getScaleBlocks() && !getScale()) ||
      (getZeroPointBlocks() && !getZeroPoint()) ||
      !areValidBlocks(getScaleBlocks()) ||
      !areValidBlocks(getZeroPointBlocks()))
    return violates(*this, 3) << "expected blocks from 0 to "
                              << Layout::kMaxBlock << ", after their tensor";
  return success();
}

/// C3, for one parameter of the tensor that the op calls `role`.
static LogicalResult verifyParameter(Operation *op, Parameter parameter,
                                     StringRef name, ArrayRef<int64_t> shape,
                                     StringRef role) {
  if (!parameter)
    return success();
  std::optional<Layout> layout = parameter.getLayout(shape.size());
  ArrayRef<int64_t> actual = parameter.getType().getShape();
  if (layout &&
      succeeded(verifyCompatibleShape(layout->getPhysicalShape(shape), actual)))
    return success();

  InFlightDiagnostic error = violates(op, 3);
  error << "expected the " << role << "'s " << name << " ";
  if (parameter.blocks && parameter.blocks->size() != shape.size())
    return error << "to have " << shape.size() << " blocks, not "
                 << parameter.blocks->size();
  if (!parameter.blocks)
    return error << "to be a scalar, or " << formatShape(shape)
                 << " with any sizes made 1, not " << formatShape(actual)
                 << "; for groups or one axis, give its blocks";
  SmallVector<int64_t> expected;
  for (auto [size, block] : llvm::zip_equal(shape, *parameter.blocks))
    expected.push_back(block == 0 ? 1
                       : ShapedType::isDynamic(size)
                           ? size
                           : llvm::divideCeilSigned(size, block));
  return error << "to be " << formatShape(expected) << " for blocks of ["
               << *parameter.blocks << "], not " << formatShape(actual);
}

static LogicalResult verifyParameters(Operation *op, const Quantized &value,
                                      StringRef role) {
  if (!value.tensor)
    return success();
  ArrayRef<int64_t> shape = value.getType().getShape();
  if (value.zeroPoint && value.getType().getElementType().isInteger() &&
      !value.zeroPoint.getType().getElementType().isInteger())
    return violates(op, 3) << "expected the " << role
                           << "'s zero point to be an integer";
  return failure(
      failed(verifyParameter(op, value.scale, "scale", shape, role)) ||
      failed(verifyParameter(op, value.zeroPoint, "zero point", shape, role)));
}

/// C4, and that each quantization can be looked up.
static LogicalResult verifyRounding(Operation *op, const Rounding &rounding,
                                    Type element) {
  for (Value operand : op->getOperands())
    if (isa<QuantizationType>(operand.getType()) &&
        !operand.getDefiningOp<QuantizationOp>())
      return violates(op, 3)
             << "expected each quantization to come from smalti.quantization";
  if (rounding.overflow && !isa<Float8E4M3FNType, Float8E5M2Type>(element))
    return violates(op, 4)
           << "expected 'overflow' only with f8E4M3FN or f8E5M2";
  if (!rounding.range)
    return success();
  if (!element.isInteger() || !hasAtMost(element, 32))
    return violates(op, 4)
           << "expected 'range' only with integers of at most 32 bits";
  auto [least, greatest] = getIntegerRange(element);
  auto [low, high] = *rounding.range;
  if (low < least || low >= high || high > greatest)
    return violates(op, 4) << "expected a range [lo, hi] within [" << least
                           << ", " << greatest << "]";
  return success();
}

static LogicalResult verifyReordering(Operation *op,
                                      const Reordering &reordering) {
  RankedTensorType source = reordering.source.getType(),
                   result = reordering.result.getType();
  if (failed(verifyCompatibleShape(source, result)))
    return violates(op, 1) << "expected the result to be "
                           << formatShape(source.getShape()) << ", not "
                           << formatShape(result.getShape());
  Type from = source.getElementType(), to = result.getElementType();
  if (!reordering.copiesBits() &&
      (!from.isIntOrFloat() || !to.isIntOrFloat() || from.isInteger(64) ||
       to.isInteger(64) || isa<Float8E8M0FNUType>(to)))
    return violates(op, 2) << "cannot convert " << from << " to " << to;
  return failure(failed(verifyRounding(op, reordering.rounding, to)) ||
                 failed(verifyParameters(op, reordering.source, "source")) ||
                 failed(verifyParameters(op, reordering.result, "result")));
}

LogicalResult ReorderOp::verify() {
  Reordering reordering(*this);
  if (failed(verifyReordering(*this, reordering)))
    return failure();
  if (getSum() ? getSum().getType() != getType() : bool(getSumFrom()))
    return violates(*this, 5) << "expected a sum of type " << getType();
  if (failed(verifyParameters(*this, reordering.sum, "sum")))
    return failure();
  Type element = getType().getElementType();
  if (getSeed() &&
      (getSeed().getType() !=
           RankedTensorType::get({}, IntegerType::get(getContext(), 64)) ||
       !isa<FloatType>(element) || element.isF64()))
    return violates(*this, 6) << "expected a tensor<i64> seed, and a float "
                                 "result narrower than f64";
  return success();
}

OpFoldResult ReorderOp::fold(FoldAdaptor) {
  if (!Reordering(*this).copiesBits())
    return {};
  // A copy of a copy needs only the first one's source.
  auto earlier = getSource().getDefiningOp<ReorderOp>();
  if (earlier && Reordering(earlier).copiesBits() &&
      earlier.getSource().getType().getShape() ==
          earlier.getType().getShape()) {
    getSourceMutable().assign(earlier.getSource());
    return getResult();
  }
  // Even a copy to the same layout clears the padding.
  if (getSource().getType() == getType() &&
      !getLayout(getType()).hasPadding(getType().getShape()))
    return getSource();
  return {};
}

LogicalResult QuantizeOp::verify() {
  return verifyReordering(*this, Reordering(*this));
}

LogicalResult DequantizeOp::verify() {
  return verifyReordering(*this, Reordering(*this));
}

LogicalResult DynamicQuantizeOp::verify() {
  if (!areValidBlocks(getBlocks()))
    return violates(*this, 3)
           << "expected blocks from 0 to " << Layout::kMaxBlock;
  if (failed(verifyReordering(*this, Reordering(*this))))
    return failure();
  Type element = getResult().getType().getElementType();
  if (!isa<Float32Type, Float16Type, BFloat16Type>(
          getElementTypeOrSelf(getSource())) ||
      !hasAtMost(element, 16))
    return violates(*this, 5)
           << "expected f32, f16 or bf16, to a type of at most 16 bits";

  RankedTensorType scale = getScale().getType();
  if (!isScaleType(scale))
    return violates(*this, 6) << "expected a scale of f32, f16, bf16 or "
                                 "f8E8M0FNU without a layout";
  if (getZeroPoint()) {
    if (!element.isInteger() ||
        getZeroPoint().getType() != scale.clone(element))
      return violates(*this, 6)
             << "expected an integer result, and a zero point of type "
             << scale.clone(element);
  } else if (element.isInteger()) {
    if (auto [least, greatest] = Rounding::of(*this).getRange(element);
        least >= 0 || greatest <= 0)
      return violates(*this, 6)
             << "expected a zero point among the results, for the range ["
             << least << ", " << greatest << "]";
  }
  return success();
}

LogicalResult BinaryOp::verify() {
  Quantized lhs(getLhs(), getLhsFrom()), rhs(getRhs(), getRhsFrom()),
      result(*this, getTo());
  auto shape = broadcast(lhs.getType().getShape(), rhs.getType().getShape());
  if (!shape)
    return violates(*this, 1)
           << "expected operands that broadcast, not "
           << formatShape(lhs.getType().getShape()) << " and "
           << formatShape(rhs.getType().getShape());
  if (failed(verifyCompatibleShape(*shape, getType().getShape())))
    return violates(*this, 1)
           << "expected the result to be " << formatShape(*shape) << ", not "
           << formatShape(getType().getShape());
  Type element = getType().getElementType();
  if (isa<Float8E8M0FNUType>(element) || !hasAtMost(element, 32) ||
      !hasAtMost(getElementTypeOrSelf(getLhs()), 32) ||
      !hasAtMost(getElementTypeOrSelf(getRhs()), 32))
    return violates(*this, 2) << "expected types of at most 32 bits, and a "
                                 "result other than f8E8M0FNU";
  if (failed(verifyRounding(*this, Rounding::of(*this), element)) ||
      failed(verifyParameters(*this, lhs, "lhs")) ||
      failed(verifyParameters(*this, rhs, "rhs")) ||
      failed(verifyParameters(*this, result, "result")))
    return failure();
  if (getAlpha() && getKind() != BinaryKind::Add &&
      getKind() != BinaryKind::Sub)
    return violates(*this, 5) << "expected 'alpha' only with add or sub";
  float least = getAtLeast().value_or(APFloat(-INFINITY)).convertToFloat();
  float greatest = getAtMost().value_or(APFloat(INFINITY)).convertToFloat();
  if (!std::islessequal(least, greatest))
    return violates(*this, 6) << "expected 'at_least' to be at most 'at_most'";
  return success();
}

LogicalResult SizedOp::verify() {
  if (getSizes().size() != getType().getNumDynamicDims())
    return violates(*this, 1) << "expected " << getType().getNumDynamicDims()
                              << " sizes, one for each '?'";
  return success();
}

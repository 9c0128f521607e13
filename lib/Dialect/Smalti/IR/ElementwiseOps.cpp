#include "Parameters.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace smalti;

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
  if (!isComputeFloat(getElementTypeOrSelf(getSource())) ||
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

/// C2 to C4 of an op that computes in f32 between quantized tensors.
static LogicalResult
verifyArithmetic(Operation *op, const Rounding &rounding,
                 const Quantized &result,
                 ArrayRef<std::pair<Quantized, StringRef>> operands) {
  Type element = result.getType().getElementType();
  if (isa<Float8E8M0FNUType>(element) || !hasAtMost(element, 32) ||
      llvm::any_of(operands, [](const auto &operand) {
        return !hasAtMost(operand.first.getType().getElementType(), 32);
      }))
    return violates(op, 2) << "expected types of at most 32 bits, and a "
                              "result other than f8E8M0FNU";
  if (failed(verifyRounding(op, rounding, element)))
    return failure();
  for (const auto &[operand, role] : operands)
    if (failed(verifyParameters(op, operand, role)))
      return failure();
  return verifyParameters(op, result, "result");
}

LogicalResult UnaryOp::verify() {
  if (failed(verifyCompatibleShape(getSource().getType(), getType())))
    return violates(*this, 1) << "expected the result to be "
                              << formatShape(getSource().getType().getShape())
                              << ", not " << formatShape(getType().getShape());
  return verifyArithmetic(*this, Rounding::of(*this), {*this, getTo()},
                          {{{getSource(), getFrom()}, "source"}});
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
  if (failed(verifyArithmetic(*this, Rounding::of(*this), result,
                              {{lhs, "lhs"}, {rhs, "rhs"}})))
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

#include "Parameters.h"

#include "mlir/IR/TypeUtilities.h"

using namespace smalti;

/// `number` is a reorder's; a product has one constraint for all of these.
static InFlightDiagnostic refuse(Operation *op, int number) {
  return violates(op, isa<MatmulOp>(op) ? 8 : number);
}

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

  InFlightDiagnostic error = refuse(op, 3);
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

LogicalResult smalti::verifyParameters(Operation *op, const Quantized &value,
                                       StringRef role) {
  if (!value.tensor)
    return success();
  ArrayRef<int64_t> shape = value.getType().getShape();
  if (value.zeroPoint && value.getType().getElementType().isInteger() &&
      !value.zeroPoint.getType().getElementType().isInteger())
    return refuse(op, 3) << "expected the " << role
                         << "'s zero point to be an integer";
  return failure(
      failed(verifyParameter(op, value.scale, "scale", shape, role)) ||
      failed(verifyParameter(op, value.zeroPoint, "zero point", shape, role)));
}

LogicalResult smalti::verifyRounding(Operation *op, const Rounding &rounding,
                                     Type element) {
  for (Value operand : op->getOperands())
    if (isa<QuantizationType>(operand.getType()) &&
        !operand.getDefiningOp<QuantizationOp>())
      return refuse(op, 3)
             << "expected each quantization to come from smalti.quantization";
  if (rounding.overflow && !isa<Float8E4M3FNType, Float8E5M2Type>(element))
    return refuse(op, 4) << "expected 'overflow' only with f8E4M3FN or f8E5M2";
  if (!rounding.range)
    return success();
  if (!element.isInteger() || !hasAtMost(element, 32))
    return refuse(op, 4)
           << "expected 'range' only with integers of at most 32 bits";
  auto [least, greatest] = getIntegerRange(element);
  auto [low, high] = *rounding.range;
  if (low < least || low >= high || high > greatest)
    return refuse(op, 4) << "expected a range [lo, hi] within [" << least
                         << ", " << greatest << "]";
  return success();
}

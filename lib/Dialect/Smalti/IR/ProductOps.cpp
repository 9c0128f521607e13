#include "Parameters.h"

#include "mlir/IR/TypeUtilities.h"

using namespace smalti;

static bool areIntegerOperands(Type lhs, Type rhs) {
  auto isWide = [](Type type) {
    return !type.isSignedInteger() &&
           (type.isInteger(8) || type.isSignlessInteger(16));
  };
  return isWide(lhs) &&
         (isWide(rhs) || (rhs.isInteger(4) && !rhs.isSignedInteger()));
}

static LogicalResult verifyResultShape(Operation *op, int constraint,
                                       ArrayRef<int64_t> expected) {
  ArrayRef<int64_t> shape =
      cast<ShapedType>(op->getResult(0).getType()).getShape();
  if (succeeded(verifyCompatibleShape(shape, expected)))
    return success();
  return violates(op, constraint)
         << "expected the result to be " << formatShape(expected) << ", not "
         << formatShape(shape);
}

/// Drops the op's optional `addend` if it is all zeros.
static OpFoldResult dropZeroAddend(Operation *op, MutableOperandRange addend) {
  if (addend.empty() || !holdsZeros(addend[0].get()))
    return {};
  addend.clear();
  return op->getResult(0);
}

//===----------------------------------------------------------------------===//
// MatmulOp
//===----------------------------------------------------------------------===//

Quantized MatmulOp::getQuantized(Side side) {
  return side == Side::Lhs ? Quantized(getLhs(), getLhsFrom())
                           : Quantized(getRhs(), getRhsFrom());
}

unsigned MatmulOp::getDepthDim(Side side) {
  bool isLast = side == Side::Lhs ? !getTransposeLhs() : getTransposeRhs();
  return getQuantized(side).getType().getRank() - (isLast ? 1 : 2);
}

bool MatmulOp::variesAlongK(Side side, Parameter parameter) {
  return parameter &&
         parameter.getLayout(getQuantized(side).getType().getRank())
             ->uses(getDepthDim(side));
}

bool MatmulOp::hasExactSums() {
  return getLhs().getType().getElementType().isInteger() &&
         llvm::none_of(kSides, [&](Side side) {
           Quantized operand = getQuantized(side);
           return variesAlongK(side, operand.scale) ||
                  variesAlongK(side, operand.zeroPoint);
         });
}

Value MatmulOp::getUsedBias() {
  return getBeta() && getBeta()->isZero() ? nullptr : getBias();
}

/// C1.
static LogicalResult verifyTypes(MatmulOp op) {
  Type lhs = getElementTypeOrSelf(op.getLhs()),
       rhs = getElementTypeOrSelf(op.getRhs()),
       result = op.getType().getElementType();
  auto isNarrow = [](Type type, unsigned bits) {
    return hasAtMost(type, bits) && !isa<Float8E8M0FNUType>(type);
  };
  bool areIntegers = areIntegerOperands(lhs, rhs);
  if (!areIntegers &&
      !(isComputeFloat(lhs) && (isComputeFloat(rhs) || isNarrow(rhs, 8))))
    return violates(op, 1)
           << "cannot multiply " << lhs << " by " << rhs
           << "; expected f32, f16 or bf16 by one of those or a type of at "
              "most 8 bits, or i8, ui8 or i16 by one of those, i4 or ui4";
  if (!areIntegers && op.getLhsFrom())
    return violates(op, 1) << "expected a float lhs to have no parameters";
  if (!isComputeFloat(result) &&
      !(areIntegers && result.isSignlessInteger(32)) &&
      !(op.getTo() && isNarrow(result, 16)))
    return violates(op, 1)
           << "expected a result of " << (areIntegers ? "i32, " : "")
           << "f32, f16 or bf16, or one of at most 16 bits with "
              "'to', not "
           << result;
  return success();
}

/// C6 to C9, given the shape that the operands make.
static LogicalResult verifyOptions(MatmulOp op, ArrayRef<int64_t> shape) {
  Type lhs = getElementTypeOrSelf(op.getLhs()),
       result = op.getType().getElementType();
  Type bias = op.getBias() ? getElementTypeOrSelf(op.getBias()) : nullptr;
  bool addsIntegers = bias && bias.isSignlessInteger(32) && lhs.isInteger();
  if (bias && (!broadcastsTo(op.getBias().getType().getShape(), shape) ||
               !broadcastsTo(op.getBias().getType().getShape(),
                             op.getType().getShape())))
    return violates(op, 6) << "expected a bias that broadcasts to "
                           << op.getType() << ", not "
                           << op.getBias().getType();
  if (bias && !addsIntegers && !isComputeFloat(bias))
    return violates(op, 6) << "expected a bias of "
                           << (lhs.isInteger() ? "i32, " : "")
                           << "f32, f16 or bf16, not " << bias;

  Quantized a = op.getQuantized(Side::Lhs), b = op.getQuantized(Side::Rhs);
  if (failed(verifyRounding(op, Rounding::of(op), result)) ||
      failed(verifyParameters(op, a, "lhs")) ||
      failed(verifyParameters(op, b, "rhs")) ||
      failed(verifyParameters(op, {op, op.getTo()}, "result")))
    return failure();
  if (result.isInteger(32) &&
      (a.scale || b.scale || op.getTo() || op.getRange() || op.getAlpha() ||
       (bias && !addsIntegers)))
    return violates(op, 7) << "expected an i32 result to have no scales, 'to', "
                              "'range', 'alpha' or float bias";
  if ((result.isInteger(32) || addsIntegers) && !op.hasExactSums())
    return violates(op, 7) << "expected no parameter to vary along K, with an "
                              "i32 result or bias";
  if (addsIntegers && op.getUsedBias() && op.getBeta() &&
      !op.getBeta()->isExactlyValue(1))
    return violates(op, 7) << "expected 'beta' to be 0 or 1, with an i32 bias";
  if (op.getAccumulate() && (!op.getAccumulate()->isF16() || !lhs.isF16()))
    return violates(op, 9)
           << "expected 'accumulate' only of f16, with an f16 lhs";
  return success();
}

LogicalResult MatmulOp::verify() {
  if (failed(verifyTypes(*this)))
    return failure();
  ArrayRef<int64_t> lhs = getLhs().getType().getShape();
  ArrayRef<int64_t> rhs = getRhs().getType().getShape();
  if (lhs.size() < 2 || rhs.size() < 2)
    return violates(*this, 2) << "expected operands of rank 2 or more";

  auto getMatrixSize = [](ArrayRef<int64_t> shape, bool isTransposed) {
    ArrayRef<int64_t> last = shape.take_back(2);
    return std::pair(last[isTransposed], last[!isTransposed]);
  };
  auto [m, lhsK] = getMatrixSize(lhs, getTransposeLhs());
  auto [rhsK, n] = getMatrixSize(rhs, getTransposeRhs());
  if (!mayEqual(lhsK, rhsK))
    return violates(*this, 3) << "expected the same K on both sides, not "
                              << lhsK << " and " << rhsK;

  auto shape = broadcast(lhs.drop_back(2), rhs.drop_back(2));
  if (!shape)
    return violates(*this, 4) << "expected batches that broadcast, not "
                              << formatShape(lhs.drop_back(2)) << " and "
                              << formatShape(rhs.drop_back(2));
  shape->append({m, n});
  if (failed(verifyResultShape(*this, 5, *shape)))
    return failure();
  return verifyOptions(*this, *shape);
}

OpFoldResult MatmulOp::fold(FoldAdaptor) {
  // Infinity times zero is not zero.
  if (getBeta() && !getBeta()->isFinite())
    return {};
  return dropZeroAddend(*this, getBiasMutable());
}

//===----------------------------------------------------------------------===//
// Mmt4dOp
//===----------------------------------------------------------------------===//

LogicalResult Mmt4dOp::verify() {
  Type a = getElementTypeOrSelf(getLhs()), b = getElementTypeOrSelf(getRhs()),
       sum = getType().getElementType();
  if (!(isComputeFloat(a) && b == a && (sum == a || sum.isF32())) &&
      !(areIntegerOperands(a, b) && sum.isSignlessInteger(32)))
    return violates(*this, 1)
           << "expected equal floats to that type or f32, or integers to i32, "
              "not "
           << a << " times " << b << " to " << sum;
  for (RankedTensorType type :
       {getLhs().getType(), getRhs().getType(), getType()})
    if (type.getRank() != 4 || type.getDimSize(2) <= 0 ||
        type.getDimSize(3) <= 0 || type.getEncoding())
      return violates(*this, 2)
             << "expected rank 4, static tile sizes and no layout, not "
             << type;

  ArrayRef<int64_t> lhs = getLhs().getType().getShape();
  ArrayRef<int64_t> rhs = getRhs().getType().getShape();
  if (!mayEqual(lhs[1], rhs[1]) || lhs[3] != rhs[3])
    return violates(*this, 3)
           << "expected the same K and K0 on both sides, not "
           << formatShape({lhs[1], lhs[3]}) << " and "
           << formatShape({rhs[1], rhs[3]});
  if (failed(verifyResultShape(*this, 4, {lhs[0], rhs[0], lhs[2], rhs[2]})))
    return failure();
  if (getAcc() && getAcc().getType() != getType())
    return violates(*this, 5) << "expected an accumulator of type " << getType()
                              << ", not " << getAcc().getType();
  return success();
}

OpFoldResult Mmt4dOp::fold(FoldAdaptor) {
  return dropZeroAddend(*this, getAccMutable());
}

//===----------------------------------------------------------------------===//
// PackOp and UnpackOp
//===----------------------------------------------------------------------===//

static LogicalResult verifyPacking(Operation *op, LayoutAttr attr,
                                   RankedTensorType plain,
                                   RankedTensorType packed) {
  Layout layout = attr.getLayout();
  if (layout.getRank() != plain.getRank())
    return violates(op, 1) << "expected a layout of rank " << plain.getRank()
                           << ", not \"" << attr.getTag() << "\"";
  auto expected = RankedTensorType::get(
      layout.getPhysicalShape(plain.getShape()), plain.getElementType());
  if (failed(verifyCompatibleShape(packed, expected)) || packed.getEncoding() ||
      packed.getElementType() != expected.getElementType())
    return violates(op, 2) << "expected the packed type " << expected
                           << ", not " << packed;
  return success();
}

LogicalResult PackOp::verify() {
  if (failed(
          verifyPacking(*this, getLayout(), getSource().getType(), getType())))
    return failure();
  if (getPadding() && getPaddingAttr().getType() != getScalarType(getType()))
    return violates(*this, 3)
           << "expected padding of type " << getScalarType(getType());
  return success();
}

OpFoldResult PackOp::fold(FoldAdaptor) {
  // An operand's padding may hold anything, so only a full array is reused.
  auto unpack = getSource().getDefiningOp<UnpackOp>();
  if (unpack && unpack.getLayout() == getLayout() &&
      unpack.getSource().getType() == getType() &&
      !getLayout().getLayout().hasPadding(unpack.getType().getShape()))
    return unpack.getSource();
  return {};
}

LogicalResult UnpackOp::verify() {
  if (failed(
          verifyPacking(*this, getLayout(), getType(), getSource().getType())))
    return failure();
  if (getSizes().size() != getType().getNumDynamicDims())
    return violates(*this, 3) << "expected " << getType().getNumDynamicDims()
                              << " sizes, one for each '?' in the result";
  return success();
}

OpFoldResult UnpackOp::fold(FoldAdaptor) {
  auto pack = getSource().getDefiningOp<PackOp>();
  if (pack && pack.getLayout() == getLayout() && getSizes().empty() &&
      pack.getSource().getType() == getType())
    return pack.getSource();
  return {};
}

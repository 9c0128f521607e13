#include "Shapes.h"
#include "smalti/Dialect/Smalti/IR/Smalti.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace smalti;

template <typename ProductOp>
static LogicalResult verifyProductTypes(ProductOp op) {
  Type lhs = getElementTypeOrSelf(op.getLhs());
  Type rhs = getElementTypeOrSelf(op.getRhs());
  Type result = op.getType().getElementType();
  bool isFloat = (lhs.isF32() || lhs.isF16()) && result.isF32();
  bool isInteger = lhs.isSignlessInteger(8) && result.isSignlessInteger(32);
  if (lhs == rhs && (isFloat || isInteger))
    return success();
  return violates(op, 1) << "expected f32 to f32, f16 to f32 or i8 to i32, not "
                         << lhs << " times " << rhs << " to " << result;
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
  TypedAttr splat = addend.empty() ? nullptr : getSplatValue(addend[0].get());
  if (!splat ||
      !(matchPattern(splat, m_Zero()) || matchPattern(splat, m_AnyZeroFloat())))
    return {};
  addend.clear();
  return op->getResult(0);
}

//===----------------------------------------------------------------------===//
// MatmulOp
//===----------------------------------------------------------------------===//

LogicalResult MatmulOp::verify() {
  if (failed(verifyProductTypes(*this)))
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

  if (getBias() &&
      (getElementTypeOrSelf(getBias()) != getType().getElementType() ||
       !broadcastsTo(getBias().getType().getShape(), *shape) ||
       !broadcastsTo(getBias().getType().getShape(), getType().getShape())))
    return violates(*this, 6) << "expected a bias that broadcasts to "
                              << getType() << ", not " << getBias().getType();
  return success();
}

OpFoldResult MatmulOp::fold(FoldAdaptor) {
  return dropZeroAddend(*this, getBiasMutable());
}

//===----------------------------------------------------------------------===//
// Mmt4dOp
//===----------------------------------------------------------------------===//

LogicalResult Mmt4dOp::verify() {
  if (failed(verifyProductTypes(*this)))
    return failure();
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

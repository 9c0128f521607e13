#include "Shapes.h"
#include "smalti/Dialect/Smalti/IR/Smalti.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"

using namespace smalti;

SmallVector<OpFoldResult> ReshapeOp::getMixedSizes() {
  return getMixedValues(getType().getShape(), getSizes(), getContext());
}

LogicalResult ReshapeOp::verify() {
  RankedTensorType from = getSource().getType(), to = getType();
  if (getSizes().size() != to.getNumDynamicDims())
    return violates(*this, 1) << "expected " << to.getNumDynamicDims()
                              << " sizes, one for each '?'";
  if (from.getElementType() != to.getElementType() || from.getEncoding() ||
      to.getEncoding())
    return violates(*this, 2) << "expected one element type, and no layout";
  auto count = [](RankedTensorType type) {
    uint64_t elements = 1;
    for (uint64_t size : type.getShape())
      elements = llvm::SaturatingMultiply(elements, size);
    return elements;
  };
  if (from.hasStaticShape() && to.hasStaticShape() && count(from) != count(to))
    return violates(*this, 3)
           << "expected " << count(from) << " elements, not " << count(to);
  return success();
}

LogicalResult ReshapeOp::canonicalize(ReshapeOp op, PatternRewriter &rewriter) {
  bool isStatic = op.getType().hasStaticShape();
  DenseElementsAttr constant;
  auto earlier = op.getSource().getDefiningOp<ReshapeOp>();
  if (isStatic && op.getSource().getType() == op.getType())
    rewriter.replaceOp(op, op.getSource());
  else if (isStatic && matchPattern(op.getSource(), m_Constant(&constant)))
    rewriter.replaceOpWithNewOp<arith::ConstantOp>(
        op, constant.reshape(op.getType()));
  else if (earlier && earlier.getSource().getType().hasStaticShape() &&
           earlier.getType().hasStaticShape())
    rewriter.modifyOpInPlace(
        op, [&] { op.getSourceMutable().assign(earlier.getSource()); });
  else
    return failure();
  return success();
}

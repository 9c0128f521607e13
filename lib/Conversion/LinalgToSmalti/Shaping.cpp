#include "Raising.h"
#include "smalti/Dialect/Plan/IR/Plan.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"

using namespace smalti;

SmallVector<OpFoldResult> smalti::getLoopSizes(OpBuilder &builder,
                                               linalg::LinalgOp op) {
  SmallVector<OpFoldResult> sizes(op.getNumLoops());
  for (OpOperand &operand : op->getOpOperands()) {
    if (op.isScalar(&operand))
      continue;
    for (auto [axis, size] :
         llvm::zip_equal(op.getMatchingIndexingMap(&operand).getResults(),
                         getSizes(builder, operand.get())))
      if (auto dim = dyn_cast<AffineDimExpr>(axis);
          dim && (!sizes[dim.getPosition()] || isa<Attribute>(size)))
        sizes[dim.getPosition()] = size;
  }
  return sizes;
}

Value smalti::retype(ImplicitLocOpBuilder &builder, Value tensor, Type type) {
  return tensor.getType() == type ? tensor : buildCopy(builder, tensor, type);
}

Value smalti::getExtractedFrom(Value scalar) {
  auto extract = scalar.getDefiningOp<tensor::ExtractOp>();
  return extract && extract.getIndices().empty() ? extract.getTensor()
                                                 : Value();
}

static Raised raise(ImplicitLocOpBuilder &builder, tensor::CollapseShapeOp op) {
  SmallVector<OpFoldResult> from = getSizes(builder, op.getSrc()), sizes;
  for (const ReassociationIndices &group : op.getReassociationIndices())
    sizes.push_back(multiplySizes(
        builder, ArrayRef(from).slice(group.front(), group.size())));
  return only(reshape(builder, op.getSrc(), op.getType(), sizes));
}

static Raised raise(ImplicitLocOpBuilder &builder, tensor::ExpandShapeOp op) {
  return only(
      reshape(builder, op.getSrc(), op.getType(), op.getMixedOutputShape()));
}

static Raised raise(ImplicitLocOpBuilder &builder, tensor::ReshapeOp op) {
  SmallVector<OpFoldResult> sizes;
  DenseIntElementsAttr constant;
  auto listed = op.getShape().getDefiningOp<tensor::FromElementsOp>();
  if (matchPattern(op.getShape(), m_Constant(&constant)))
    for (const APInt &size : constant)
      sizes.push_back(builder.getIndexAttr(size.getSExtValue()));
  else if (listed && listed.getType().getElementType().isIndex())
    sizes = getAsOpFoldResult(listed.getElements());
  else if (!op.getType().hasStaticShape())
    return refuse(op) << "its shape must be a constant, or a "
                         "'tensor.from_elements' of indices";
  return only(reshape(builder, op.getSource(), op.getType(), sizes));
}

static Raised raise(ImplicitLocOpBuilder &builder, tensor::ExtractSliceOp op) {
  std::optional<SmallVector<int64_t>> steps =
      getConstantIntValues(op.getMixedStrides());
  if (!steps || llvm::is_contained(*steps, 0))
    return refuse(op) << "its strides must be constants other than 0";
  Value slice = SliceOp::create(builder, op.getSource(), op.getMixedOffsets(),
                                op.getMixedSizes(), *steps);
  llvm::SmallBitVector dropped = op.getDroppedDims();
  if (dropped.none())
    return only(slice);
  Sizes kept;
  for (auto [dim, size] : llvm::enumerate(op.getMixedSizes()))
    if (!dropped[dim])
      kept.push_back(size);
  return only(reshape(builder, slice, op.getType(), kept));
}

static Raised raise(ImplicitLocOpBuilder &builder, tensor::ConcatOp op) {
  return only(
      ConcatOp::create(builder, op.getType(), op.getInputs(), op.getDim()));
}

static Raised raise(ImplicitLocOpBuilder &builder, tensor::CastOp op) {
  return only(retype(builder, op.getSource(), op.getType()));
}

static Raised raise(ImplicitLocOpBuilder &builder, tensor::SplatOp op) {
  return raiseFill(
      builder, op, op.getInput(),
      getMixedValues(op.getType().getShape(), op.getDynamicSizes(), builder));
}

static Raised raise(ImplicitLocOpBuilder &builder, arith::ConstantOp op) {
  auto resource = dyn_cast<DenseResourceElementsAttr>(op.getValue());
  if (!resource || !resource.getElementType().isIntOrFloat())
    return SmallVector<Value>();
  ShapedType type = resource.getType();
  ArrayRef<char> data = resource.getData();
  uint64_t bytes = type.getNumElements() *
                   llvm::divideCeil(type.getElementTypeBitWidth(), 8);
  if (data.size() != bytes)
    return refuse(op) << "the resource '" << resource.getRawHandle().getKey()
                      << "' has " << data.size()
                      << " bytes, and its type needs " << bytes;
  return only(arith::ConstantOp::create(
      builder,
      type.getElementType().isInteger(1)
          ? DenseElementsAttr::get(
                type, ArrayRef(SmallVector<bool>(data.begin(), data.end())))
          : DenseElementsAttr::getFromRawBuffer(type, data)));
}

static Raised raise(ImplicitLocOpBuilder &builder, cf::AssertOp op) {
  auto compare = op.getArg().getDefiningOp<arith::CmpIOp>();
  if (!compare || compare.getPredicate() != arith::CmpIPredicate::eq ||
      !compare.getLhs().getType().isIndex())
    return refuse(op) << "it may only assert that two indices are equal";
  plan::RequireOp::create(builder, compare.getLhs(), compare.getRhs(),
                          ("the size in \"" + op.getMsg() + "\"").str());
  return SmallVector<Value>();
}

static Raised raiseSize(ImplicitLocOpBuilder &builder, Operation *op) {
  AffineExpr a = builder.getAffineSymbolExpr(0);
  AffineExpr b = builder.getAffineSymbolExpr(1);
  AffineExpr size =
      TypeSwitch<Operation *, AffineExpr>(op)
          .Case([&](arith::AddIOp) { return a + b; })
          .Case([&](arith::SubIOp) { return a - b; })
          .Case([&](arith::MulIOp) { return a * b; })
          .Case<arith::DivSIOp, arith::DivUIOp, arith::FloorDivSIOp>(
              [&](auto) { return a.floorDiv(b); })
          .Case<arith::CeilDivSIOp, arith::CeilDivUIOp>(
              [&](auto) { return a.ceilDiv(b); })
          .Case<arith::RemSIOp, arith::RemUIOp>([&](auto) { return a % b; })
          .Default(AffineExpr());
  if (!size)
    return SmallVector<Value>();
  if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op) &&
      getConstantIntValue(op->getOperand(1)).value_or(0) <= 0)
    return refuse(op) << "it must divide a size by a constant above 0";
  // These agree with floordiv and mod only from 0 up.
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::CeilDivUIOp, arith::RemSIOp,
          arith::RemUIOp>(op) &&
      !op->getOperand(0).getDefiningOp<tensor::DimOp>())
    plan::RequireOp::create(
        builder, arith::ConstantIndexOp::create(builder, 0), op->getOperand(0),
        "the least that a divided size may be", /*at_most=*/true);
  return only(getValueOrCreateConstantIndexOp(
      builder, op->getLoc(),
      affine::makeComposedFoldedAffineApply(
          builder, op->getLoc(), size, getAsOpFoldResult(op->getOperands()))));
}

Raised smalti::raiseShaping(ImplicitLocOpBuilder &builder, Operation *op) {
  return TypeSwitch<Operation *, Raised>(op)
      .Case<tensor::CollapseShapeOp, tensor::ExpandShapeOp, tensor::ReshapeOp,
            tensor::ExtractSliceOp, tensor::ConcatOp, tensor::CastOp,
            tensor::SplatOp, arith::ConstantOp, cf::AssertOp>(
          [&](auto typed) { return raise(builder, typed); })
      .Default([&](Operation *) -> Raised {
        if (op->getNumResults() == 1 && op->getResult(0).getType().isIndex())
          return raiseSize(builder, op);
        if (isa<tensor::InsertSliceOp, tensor::PadOp>(op))
          return refuse(op) << "join the parts with 'tensor.concat' instead";
        return SmallVector<Value>();
      });
}

/// Simplifying a size takes time that grows quickly with the products and
/// quotients that nest in it.
LogicalResult smalti::checkSizeFormulas(func::FuncOp function) {
  constexpr unsigned kMaxNesting = 12;
  DenseMap<Value, unsigned> depths;
  for (Operation &op : function.getOps()) {
    if (op.getNumResults() != 1 || !op.getResult(0).getType().isIndex())
      continue;
    bool nests = !isa<arith::AddIOp, arith::SubIOp>(op) &&
                 !(isa<arith::MulIOp>(op) &&
                   llvm::any_of(op.getOperands(), [](Value factor) {
                     return getConstantIntValue(factor).has_value();
                   }));
    if (auto apply = dyn_cast<affine::AffineApplyOp>(op)) {
      nests = !apply.getMap().getResult(0).isPureAffine();
      apply.getMap().getResult(0).walk([&](AffineExpr part) {
        nests |= isa<AffineBinaryOpExpr>(part) &&
                 part.getKind() > AffineExprKind::Mul;
      });
    }
    unsigned depth = 0;
    for (Value operand : op.getOperands())
      depth = std::max(depth, depths.lookup(operand) + nests);
    if (depth > kMaxNesting)
      return refuse(&op) << "its size is past the limit of " << kMaxNesting
                         << " nested products and quotients";
    depths[op.getResult(0)] = depth;
  }
  return success();
}

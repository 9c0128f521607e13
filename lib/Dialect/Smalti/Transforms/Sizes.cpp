#include "smalti/Dialect/Smalti/Transforms/Sizes.h"

#include "smalti/Dialect/Plan/IR/Plan.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace smalti;

/// The one value that stands for this size throughout the function.
static OpFoldResult getArgumentSize(BlockArgument argument, int64_t axis) {
  auto builder = OpBuilder::atBlockBegin(argument.getOwner());
  for (Operation *user : argument.getUsers()) {
    auto dim = dyn_cast<tensor::DimOp>(user);
    if (!dim || dim.getConstantIndex() != axis ||
        dim->getBlock() != argument.getOwner())
      continue;
    Operation *index = dim.getIndex().getDefiningOp();
    index->moveBefore(argument.getOwner(), argument.getOwner()->begin());
    dim->moveAfter(index);
    return dim.getResult();
  }
  return tensor::DimOp::create(builder, argument.getLoc(), argument, axis)
      .getResult();
}

static OpFoldResult getJoinedSize(OpBuilder &builder, ConcatOp op,
                                  int64_t axis) {
  OpFoldResult size = getSize(builder, op.getParts().front(), axis);
  if (axis != static_cast<int64_t>(op.getAxis()))
    return size;
  for (Value part : op.getParts().drop_front())
    size = affine::makeComposedFoldedAffineApply(
        builder, op.getLoc(),
        builder.getAffineSymbolExpr(0) + builder.getAffineSymbolExpr(1),
        {size, getSize(builder, part, axis)});
  return size;
}

static OpFoldResult getGatheredSize(OpBuilder &builder, GatherOp op,
                                    int64_t axis) {
  int64_t within = axis - static_cast<int64_t>(op.getAxis()),
          rank = op.getIndices().getType().getRank();
  if (within >= 0 && within < rank)
    return getSize(builder, op.getIndices(), within);
  return getSize(builder, op.getSource(), within < 0 ? axis : axis - rank + 1);
}

OpFoldResult smalti::getSize(OpBuilder &builder, Value tensor, int64_t axis) {
  if (auto type = cast<ShapedType>(tensor.getType()); !type.isDynamicDim(axis))
    return builder.getIndexAttr(type.getDimSize(axis));
  if (auto argument = dyn_cast<BlockArgument>(tensor))
    return getArgumentSize(argument, axis);
  return TypeSwitch<Operation *, OpFoldResult>(tensor.getDefiningOp())
      .Case([&](FormOp op) {
        return getExtent(builder, op, op.getResultLayout().getFactors()[axis]);
      })
      .Case<ReshapeOp, tensor::EmptyOp>(
          [&](auto op) { return op.getMixedSizes()[axis]; })
      .Case([&](SliceOp op) { return op.getSizes()[axis]; })
      .Case([&](IotaOp op) { return op.getSize(); })
      .Case([&](GatherOp op) { return getGatheredSize(builder, op, axis); })
      .Case([&](ConcatOp op) { return getJoinedSize(builder, op, axis); })
      .Default([&](Operation *) {
        return tensor::getMixedSize(builder, tensor.getLoc(), tensor, axis);
      });
}

Sizes smalti::getSizes(OpBuilder &builder, Value tensor) {
  return llvm::map_to_vector(
      llvm::seq(cast<ShapedType>(tensor.getType()).getRank()),
      [&](int64_t axis) { return getSize(builder, tensor, axis); });
}

OpFoldResult smalti::getExtent(OpBuilder &builder, FormOp form,
                               Layout::Factor factor) {
  if (!factor.isOuter())
    return builder.getIndexAttr(factor.block);
  if (factor.divisor == 1)
    return form.getSizes()[factor.dim];
  return affine::makeComposedFoldedAffineApply(
      builder, form.getLoc(),
      builder.getAffineSymbolExpr(0).ceilDiv(factor.divisor),
      {form.getSizes()[factor.dim]});
}

SmallVector<Value> smalti::getDynamicSizes(ImplicitLocOpBuilder &builder,
                                           ShapedType type,
                                           ArrayRef<OpFoldResult> sizes) {
  SmallVector<Value> values;
  for (auto [dim, size] : llvm::enumerate(sizes))
    if (type.isDynamicDim(dim))
      values.push_back(
          getValueOrCreateConstantIndexOp(builder, builder.getLoc(), size));
  return values;
}

OpFoldResult smalti::multiplySizes(ImplicitLocOpBuilder &builder,
                                   ArrayRef<OpFoldResult> sizes) {
  AffineExpr product = builder.getAffineConstantExpr(1);
  for (unsigned symbol : llvm::seq(sizes.size()))
    product = product * builder.getAffineSymbolExpr(symbol);
  return affine::makeComposedFoldedAffineApply(
      builder, builder.getLoc(), AffineMap::get(0, sizes.size(), product),
      sizes);
}

bool smalti::subtracts(AffineExpr expr) {
  bool found = false;
  expr.walk([&](AffineExpr part) {
    auto constant = dyn_cast<AffineConstantExpr>(part);
    found |= constant && constant.getValue() < 0;
  });
  return found;
}

AffineExpr smalti::substitute(AffineMap map, ArrayRef<AffineExpr> operands) {
  return map.getResult(0).replaceDimsAndSymbols(
      operands.take_front(map.getNumDims()),
      operands.drop_front(map.getNumDims()));
}

bool smalti::isSameSize(OpFoldResult a, OpFoldResult b) {
  if (isEqualConstantIntOrValue(a, b))
    return true;
  if (!isa<Value>(a) || !isa<Value>(b))
    return false;
  MLIRContext *context = a.getContext();
  AffineMap both = AffineMap::get(
      0, 2, {getAffineSymbolExpr(0, context), getAffineSymbolExpr(1, context)},
      context);
  SmallVector<Value> operands = {cast<Value>(a), cast<Value>(b)};
  affine::fullyComposeAffineMapAndOperands(&both, &operands);
  affine::canonicalizeMapAndOperands(&both, &operands);
  return llvm::all_equal(simplifyAffineMap(both).getResults());
}

void smalti::requireSameSize(ImplicitLocOpBuilder &builder, OpFoldResult size,
                             OpFoldResult expected) {
  if (isSameSize(size, expected))
    return;
  Value actual =
      getValueOrCreateConstantIndexOp(builder, builder.getLoc(), size);
  plan::RequireOp::create(
      builder, actual,
      getValueOrCreateConstantIndexOp(builder, builder.getLoc(), expected),
      "a size of a parameter or an intermediate result");
}

size_t smalti::countKernelArguments(Operation *user, ArrayRef<Value> operands) {
  OpBuilder builder(user);
  SetVector<Value> needed(operands.begin(), operands.end());
  for (size_t next = 0; next < needed.size(); ++next) {
    if (!isWindow(needed[next]))
      continue;
    for (Value operand : needed[next].getDefiningOp()->getOperands()) {
      needed.insert(operand);
      if (isa<TensorType>(operand.getType()) && !isWindow(operand))
        needed.insert_range(
            decomposeMixedValues(getSizes(builder, operand)).second);
    }
  }
  return needed.size() - llvm::count_if(needed, isWindow);
}

Value smalti::reshape(ImplicitLocOpBuilder &builder, Value tensor,
                      ShapedType type, ArrayRef<OpFoldResult> sizes) {
  return ReshapeOp::create(builder, type, tensor,
                           getDynamicSizes(builder, type, sizes));
}

MapOp smalti::buildCopy(ImplicitLocOpBuilder &builder, Value tensor,
                        Type type) {
  Sizes sizes = getSizes(builder, tensor);
  AffineMap identity = builder.getMultiDimIdentityMap(sizes.size());
  return MapOp::create(builder, type, tensor, sizes, {identity, identity},
                       buildIdentity);
}

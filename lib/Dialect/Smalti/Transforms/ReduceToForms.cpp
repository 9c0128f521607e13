#include "Reductions.h"
#include "smalti/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace smalti {
#define GEN_PASS_DEF_REDUCETOFORMS
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;

Indexed smalti::broadcastAlong(Value tensor, ArrayRef<unsigned> dims,
                               unsigned rank) {
  Builder builder(tensor.getContext());
  ArrayRef<int64_t> shape = cast<ShapedType>(tensor.getType()).getShape();
  SmallVector<AffineExpr> axes;
  for (auto [size, dim] : llvm::zip_equal(shape, dims.take_back(shape.size())))
    axes.push_back(size == 1 ? builder.getAffineConstantExpr(0)
                             : builder.getAffineDimExpr(dim));
  return {tensor, AffineMap::get(rank, 0, axes, builder.getContext())};
}

SmallVector<OpFoldResult> smalti::inferSizes(ImplicitLocOpBuilder &builder,
                                             ArrayRef<Indexed> operands,
                                             ShapedType result,
                                             AffineMap resultMap) {
  SmallVector<OpFoldResult> sizes(resultMap.getNumDims());
  // Without `tensor`, only static sizes are taken.
  auto take = [&](ShapedType type, AffineMap map, Value tensor) {
    Layout layout = *Layout::fromMap(map);
    for (auto [axis, factor] : llvm::enumerate(layout.getFactors())) {
      if (!factor.isOuter() || sizes[factor.dim] ||
          (!tensor && type.isDynamicDim(axis)))
        continue;
      sizes[factor.dim] = affine::makeComposedFoldedAffineApply(
          builder, builder.getLoc(),
          builder.getAffineSymbolExpr(0) * factor.divisor,
          {tensor
               ? tensor::getMixedSize(builder, builder.getLoc(), tensor, axis)
               : builder.getIndexAttr(type.getDimSize(axis))});
    }
  };
  for (auto [tensor, map] : operands)
    take(cast<ShapedType>(tensor.getType()), map, nullptr);
  take(result, resultMap, nullptr);
  for (auto [tensor, map] : operands)
    take(cast<ShapedType>(tensor.getType()), map, tensor);
  // Every operand is broadcast along what remains.
  llvm::replace(sizes, OpFoldResult(), OpFoldResult(builder.getIndexAttr(1)));
  return sizes;
}

static Value reduce(ImplicitLocOpBuilder &builder, PackOp op) {
  Layout layout = op.getLayout().getLayout();
  auto map =
      MapOp::create(builder, op.getType(), op.getSource(),
                    tensor::getMixedSizes(builder, op.getLoc(), op.getSource()),
                    {builder.getMultiDimIdentityMap(layout.getRank()),
                     layout.getMap(op.getContext())},
                    buildIdentity);
  map.setPaddingAttr(op.getPaddingAttr());
  return map;
}

static Value reduce(ImplicitLocOpBuilder &builder, UnpackOp op) {
  Layout layout = op.getLayout().getLayout();
  return MapOp::create(
      builder, op.getType(), op.getSource(),
      getMixedValues(op.getType().getShape(), op.getSizes(), builder),
      {layout.getMap(op.getContext()),
       builder.getMultiDimIdentityMap(layout.getRank())},
      buildIdentity);
}

static Value reduce(ImplicitLocOpBuilder &builder, SizedOp op) {
  AffineMap identity = builder.getMultiDimIdentityMap(op.getType().getRank());
  return MapOp::create(
      builder, op.getType(), op.getSource(),
      getMixedValues(op.getType().getShape(), op.getSizes(), builder),
      {identity, identity}, buildIdentity);
}

/// A splat is filled in on the device instead of being stored in the module.
static Value reduce(ImplicitLocOpBuilder &builder, arith::ConstantOp op) {
  auto type = dyn_cast<RankedTensorType>(op.getType());
  TypedAttr value = type ? getSplatValue(op) : nullptr;
  if (!value)
    return nullptr;
  return buildFill(builder, op.getLoc(), type,
                   getAsIndexOpFoldResult(op.getContext(), type.getShape()),
                   value);
}

/// What replaces the op's results, or nothing if it stays.
static SmallVector<Value> reduceAny(Operation *op) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  using Values = SmallVector<Value>;
  Values results =
      TypeSwitch<Operation *, Values>(op)
          .Case<MatmulOp, Mmt4dOp, PackOp, UnpackOp, BinaryOp, UnaryOp,
                DynamicQuantizeOp, SizedOp, arith::ConstantOp>(
              [&](auto typed) { return Values{reduce(builder, typed)}; })
          .Case<ReorderOp, QuantizeOp, DequantizeOp>([&](auto typed) {
            return Values{smalti::reduce(builder, Reordering(typed))};
          })
          .Default(Values());
  llvm::erase(results, Value());
  return results;
}

/// An argument's padding may hold anything, and a result's must be zero.
static void copyPaddedArguments(func::ReturnOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  for (OpOperand &operand : op->getOpOperands()) {
    auto type = dyn_cast<RankedTensorType>(operand.get().getType());
    if (!type || !isa<BlockArgument>(operand.get()) ||
        !getLayout(type).hasPadding(type.getShape()))
      continue;
    operand.set(buildCopy(builder, operand.get(), type));
  }
}

/// How many gathers a kernel would follow to read `tensor`.
static size_t countGathers(Value tensor) {
  while (auto slice = tensor.getDefiningOp<SliceOp>())
    tensor = slice.getSource();
  auto gather = tensor.getDefiningOp<GatherOp>();
  return gather ? 1 + countGathers(gather.getSource()) +
                      countGathers(gather.getIndices())
                : 0;
}

/// Stores a window for a user that cannot read through it.
static void copyWindows(Operation *op) {
  auto form = dyn_cast<FormOp>(op);
  constexpr size_t kMaxGathers = 6;
  if (isa<SliceOp, tensor::DimOp>(op) ||
      (isa<GatherOp>(op) && countGathers(op->getResult(0)) <= kMaxGathers))
    return;
  for (OpOperand &operand : op->getOpOperands()) {
    Value tensor = operand.get();
    ImplicitLocOpBuilder builder(tensor.getLoc(), op);
    if (isWindow(tensor) &&
        !(form && form.readsWindows(operand.getOperandNumber())))
      operand.set(buildCopy(builder, tensor, tensor.getType()));
  }
}

/// Has `op` ask for the sizes of what makes a tensor, which may be fused away.
static void resolveSize(tensor::DimOp op) {
  auto axis = static_cast<uint64_t>(op.getConstantIndex().value_or(-1));
  if (isa<BlockArgument>(op.getSource()) ||
      axis >= static_cast<uint64_t>(op.getSource().getType().getRank()))
    return;
  IRRewriter rewriter(op);
  OpFoldResult size =
      getSize(rewriter, op.getSource(), static_cast<int64_t>(axis));
  rewriter.replaceOp(
      op, getValueOrCreateConstantIndexOp(rewriter, op.getLoc(), size));
}

namespace {
struct ReduceToForms : smalti::impl::ReduceToFormsBase<ReduceToForms> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      for (Operation *op :
           llvm::to_vector(llvm::make_pointer_range(function.getOps()))) {
        if (SmallVector<Value> results = reduceAny(op); !results.empty()) {
          op->replaceAllUsesWith(results);
          op->erase();
        }
      }
      function.walk(copyPaddedArguments);
      llvm::for_each(llvm::to_vector(function.getOps<MapOp>()), splitLongRows);
      for (Operation &op : function.getOps())
        copyWindows(&op);
      llvm::for_each(llvm::to_vector(function.getOps<tensor::DimOp>()),
                     resolveSize);
      eraseDeadOps(function);
    }
  }
};
} // namespace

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
                                             ArrayRef<Indexed> tensors) {
  SmallVector<OpFoldResult> sizes(tensors.front().map.getNumDims());
  for (bool wantsStatic : {true, false}) {
    for (auto [tensor, map] : wantsStatic ? tensors : tensors.drop_back()) {
      auto type = cast<ShapedType>(tensor.getType());
      for (auto [axis, factor] :
           llvm::enumerate(Layout::fromMap(map)->getFactors().vec())) {
        if (!factor.isOuter() || sizes[factor.dim] ||
            (wantsStatic && type.isDynamicDim(axis)))
          continue;
        sizes[factor.dim] = affine::makeComposedFoldedAffineApply(
            builder, builder.getLoc(),
            builder.getAffineSymbolExpr(0) * factor.divisor,
            {tensor::getMixedSize(builder, builder.getLoc(), tensor, axis)});
      }
    }
  }
  // Every operand is broadcast along what remains.
  llvm::replace(sizes, OpFoldResult(), OpFoldResult(builder.getIndexAttr(1)));
  return sizes;
}

/// `addend.tensor` may be null.
static Value createProduct(ImplicitLocOpBuilder &builder, Indexed lhs,
                           Indexed rhs, Indexed addend, Indexed result,
                           ConfigAttr config) {
  SmallVector<Indexed> tensors = {lhs, rhs};
  SmallVector<Value> addends;
  if (addend.tensor) {
    tensors.push_back(addend);
    addends.push_back(addend.tensor);
  }
  tensors.push_back(result);
  auto [staticSizes, dynamicSizes] =
      decomposeMixedValues(inferSizes(builder, tensors));
  auto maps = llvm::map_to_vector(
      tensors, [](const Indexed &indexed) { return indexed.map; });

  Type type = result.tensor.getType();
  auto op = ContractionOp::create(builder, type, lhs.tensor, rhs.tensor,
                                  addends, dynamicSizes, staticSizes,
                                  builder.getAffineMapArrayAttr(maps), config);
  for (Side side : kSides)
    buildScalarRegion(op.getFactorRegion(side), op.getLoc(),
                      op.getFactorInputs(side).getTypes(), buildIdentity);
  buildScalarRegion(op.getEpilogue(), op.getLoc(),
                    SmallVector<Type>(1 + addends.size(), type),
                    [](ImplicitLocOpBuilder &body, ValueRange terms) -> Value {
                      if (terms.size() == 1)
                        return terms[0];
                      if (isa<FloatType>(terms[0].getType()))
                        return arith::AddFOp::create(body, terms[0], terms[1]);
                      return arith::AddIOp::create(body, terms[0], terms[1]);
                    });
  return op;
}

static Value reduce(ImplicitLocOpBuilder &builder, MatmulOp op) {
  unsigned rank = op.getType().getRank() + 1;
  unsigned m = rank - 3, n = rank - 2, k = rank - 1;
  auto afterBatch = [&](unsigned row, unsigned column, bool isTransposed) {
    auto dims = llvm::to_vector(llvm::seq(m));
    dims.append({isTransposed ? column : row, isTransposed ? row : column});
    return dims;
  };
  // Only the batch broadcasts: a K of 1 must meet a K of 1.
  auto indexOperand = [&](Value tensor, ArrayRef<unsigned> dims) {
    Indexed indexed = broadcastAlong(tensor, dims, rank);
    SmallVector<AffineExpr> axes(indexed.map.getResults().drop_back(2));
    for (unsigned dim : dims.take_back(2))
      axes.push_back(builder.getAffineDimExpr(dim));
    return Indexed{tensor, AffineMap::get(rank, 0, axes, op.getContext())};
  };
  SmallVector<unsigned> resultDims = afterBatch(m, n, false);
  return createProduct(
      builder,
      indexOperand(op.getLhs(), afterBatch(m, k, op.getTransposeLhs())),
      indexOperand(op.getRhs(), afterBatch(k, n, op.getTransposeRhs())),
      op.getBias() ? broadcastAlong(op.getBias(), resultDims, rank) : Indexed(),
      {op,
       AffineMap::getMultiDimMapWithTargets(rank, resultDims, op.getContext())},
      op.getConfigAttr());
}

static Value reduce(ImplicitLocOpBuilder &builder, Mmt4dOp op) {
  constexpr int kM = 0, kN = 1, kK = 2;
  auto indexTiles = [&](Value tensor, int row, int column) {
    ArrayRef<int64_t> tile =
        cast<ShapedType>(tensor.getType()).getShape().take_back(2);
    Layout layout(3, {{row, tile[0], 0},
                      {column, tile[1], 0},
                      {row, 1, tile[0]},
                      {column, 1, tile[1]}});
    return Indexed{tensor, layout.getMap(op.getContext())};
  };
  Indexed result = indexTiles(op, kM, kN);
  return createProduct(builder, indexTiles(op.getLhs(), kM, kK),
                       indexTiles(op.getRhs(), kN, kK),
                       {op.getAcc(), result.map}, result, op.getConfigAttr());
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
  return MapOp::create(builder, type, ValueRange(),
                       getAsIndexOpFoldResult(op.getContext(), type.getShape()),
                       builder.getMultiDimIdentityMap(type.getRank()),
                       [&](ImplicitLocOpBuilder &body, ValueRange) {
                         return arith::ConstantOp::create(body, value);
                       });
}

/// What replaces the op's results, or nothing if it stays.
static SmallVector<Value> reduceAny(Operation *op) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  using Values = SmallVector<Value>;
  Values results =
      TypeSwitch<Operation *, Values>(op)
          .Case<MatmulOp, Mmt4dOp, PackOp, UnpackOp, BinaryOp,
                DynamicQuantizeOp, SizedOp, arith::ConstantOp>(
              [&](auto typed) { return Values{reduce(builder, typed)}; })
          .Case<ReorderOp, QuantizeOp, DequantizeOp>([&](auto typed) {
            return Values{smalti::reduce(builder, Reordering(typed))};
          })
          .Default(Values());
  llvm::erase(results, Value());
  return results;
}

OpFoldResult smalti::getExtent(OpBuilder &builder, FormOp form,
                               Layout::Factor factor) {
  if (!factor.isOuter())
    return builder.getIndexAttr(factor.block);
  return affine::makeComposedFoldedAffineApply(
      builder, form.getLoc(),
      builder.getAffineSymbolExpr(0).ceilDiv(factor.divisor),
      {form.getSizes()[factor.dim]});
}

/// An argument's padding may hold anything, and a result's must be zero.
static void copyPaddedArguments(func::ReturnOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  for (OpOperand &operand : op->getOpOperands()) {
    auto type = dyn_cast<RankedTensorType>(operand.get().getType());
    if (!type || !isa<BlockArgument>(operand.get()) ||
        !getLayout(type).hasPadding(type.getShape()))
      continue;
    AffineMap identity = builder.getMultiDimIdentityMap(type.getRank());
    operand.set(MapOp::create(
        builder, type, operand.get(),
        tensor::getMixedSizes(builder, op.getLoc(), operand.get()),
        {identity, identity}, buildIdentity));
  }
}

/// Has `op` ask an inner form's sizes, not its result, which may be fused away.
static void resolveSize(tensor::DimOp op) {
  auto form = op.getSource().getDefiningOp<FormOp>();
  auto axis = static_cast<uint64_t>(op.getConstantIndex().value_or(-1));
  if (!form || axis >= static_cast<uint64_t>(form.getResultType().getRank()))
    return;
  IRRewriter rewriter(op);
  OpFoldResult size =
      getExtent(rewriter, form, form.getResultLayout().getFactors()[axis]);
  rewriter.replaceOp(
      op, getValueOrCreateConstantIndexOp(rewriter, op.getLoc(), size));
}

namespace {
struct ReduceToForms : smalti::impl::ReduceToFormsBase<ReduceToForms> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      for (Operation &op : llvm::make_early_inc_range(function.getOps())) {
        if (SmallVector<Value> results = reduceAny(&op); !results.empty()) {
          op.replaceAllUsesWith(results);
          op.erase();
        }
      }
      function.walk(copyPaddedArguments);
      function.walk(resolveSize);
      eraseDeadOps(function);
    }
  }
};
} // namespace

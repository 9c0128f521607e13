#include "smalti/Dialect/Smalti/IR/Smalti.h"
#include "smalti/Passes.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

namespace smalti {
#define GEN_PASS_DEF_RAISELINALG
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;

static InFlightDiagnostic refuse(Operation *op) {
  return op->emitError() << "cannot compile '" << op->getName() << "': ";
}

/// What a product adds to. An empty tensor's contents are ours to choose.
static Value getAddend(Value init) {
  return init.getDefiningOp<tensor::EmptyOp>() ? nullptr : init;
}

/// Replaces `op`, first checking `raised` so that a fault is found in place.
template <typename ProductOp>
static LogicalResult replaceProduct(RewriterBase &rewriter, Operation *op,
                                    ProductOp raised) {
  raised.setConfigAttr(op->getAttrOfType<ConfigAttr>("smalti.config"));
  if (failed(raised.verify()))
    return failure();
  SmallVector<OpFoldResult> inPlace;
  (void)raised->fold(inPlace);
  rewriter.replaceOp(op, raised);
  return success();
}

/// Whether `map` indexes a matrix as (column, row) rather than (row, column),
/// after all the batch dimensions.
static std::optional<bool> isTransposed(AffineMap map, unsigned row,
                                        unsigned column) {
  for (bool transposed : {false, true}) {
    auto dims = llvm::to_vector(llvm::seq(map.getNumDims() - 3));
    dims.append({transposed ? column : row, transposed ? row : column});
    if (map == AffineMap::getMultiDimMapWithTargets(map.getNumDims(), dims,
                                                    map.getContext()))
      return transposed;
  }
  return std::nullopt;
}

template <typename LinalgMatmulOp>
static LogicalResult raiseMatmul(RewriterBase &rewriter, LinalgMatmulOp op) {
  if (op.getCast() != linalg::TypeFn::cast_signed)
    return refuse(op) << "only signed casts are supported";
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  unsigned m = maps[0].getNumDims() - 3, n = m + 1, k = m + 2;
  std::optional<bool> lhs = isTransposed(maps[0], m, k);
  std::optional<bool> rhs = isTransposed(maps[1], k, n);
  if (!lhs || !rhs || isTransposed(maps[2], m, n) != false)
    return refuse(op) << "its indexing maps may only transpose the operands";
  return replaceProduct(rewriter, op,
                        MatmulOp::create(rewriter, op.getLoc(), op.getType(0),
                                         op.getInputs()[0], op.getInputs()[1],
                                         getAddend(op.getOutputs()[0]), *lhs,
                                         *rhs));
}

static LogicalResult raiseMmt4d(RewriterBase &rewriter, linalg::Mmt4DOp op) {
  return replaceProduct(rewriter, op,
                        Mmt4dOp::create(rewriter, op.getLoc(), op.getType(0),
                                        op.getInputs()[0], op.getInputs()[1],
                                        getAddend(op.getOutputs()[0]),
                                        /*config=*/nullptr));
}

template <typename PackingOp>
static FailureOr<LayoutAttr> getPackedLayout(PackingOp op, int64_t rank) {
  if (!op.getInnerTiles().empty())
    return refuse(op) << "its tile sizes must be constants";
  if (rank > kMaxLogicalRank)
    return refuse(op) << "its rank is past the limit of " << kMaxLogicalRank;
  SmallVector<int64_t> order(op.getOuterDimsPerm());
  if (order.empty())
    order = llvm::to_vector(llvm::seq(rank));
  SmallVector<std::pair<int64_t, int64_t>> blocks;
  for (auto [dim, size] : zip(op.getInnerDimsPos(), op.getStaticInnerTiles()))
    blocks.emplace_back(dim, size);
  std::string tag = Layout::getBlocked(order, blocks).getTag();
  if (auto layout = LayoutAttr::getChecked([&] { return refuse(op); },
                                           op.getContext(), StringRef(tag)))
    return layout;
  return failure();
}

static LogicalResult raisePack(RewriterBase &rewriter, linalg::PackOp op) {
  FailureOr<LayoutAttr> layout = getPackedLayout(op, op.getSourceRank());
  if (failed(layout))
    return failure();
  TypedAttr padding;
  if (op.getPaddingValue() &&
      !matchPattern(op.getPaddingValue(), m_Constant(&padding)))
    return refuse(op) << "its padding value must be a constant";
  rewriter.replaceOpWithNewOp<PackOp>(op, op.getDestType(), op.getSource(),
                                      *layout, padding);
  return success();
}

/// Looks through `tensor.empty`, so that it can die.
static SmallVector<OpFoldResult> getSizes(OpBuilder &builder, Value tensor) {
  if (auto empty = tensor.getDefiningOp<tensor::EmptyOp>())
    return empty.getMixedSizes();
  return tensor::getMixedSizes(builder, tensor.getLoc(), tensor);
}

static LogicalResult raiseUnpack(RewriterBase &rewriter, linalg::UnPackOp op) {
  FailureOr<LayoutAttr> layout = getPackedLayout(op, op.getDestRank());
  if (failed(layout))
    return failure();
  SmallVector<Value> sizes;
  for (auto [dim, size] : llvm::enumerate(getSizes(rewriter, op.getDest())))
    if (op.getDestType().isDynamicDim(dim))
      sizes.push_back(
          getValueOrCreateConstantIndexOp(rewriter, op.getLoc(), size));
  rewriter.replaceOpWithNewOp<UnpackOp>(op, op.getDestType(), op.getSource(),
                                        *layout, sizes);
  return success();
}

static LogicalResult raiseFill(RewriterBase &rewriter, linalg::FillOp op) {
  auto type = cast<RankedTensorType>(op.getType(0));
  TypedAttr value;
  if (!matchPattern(op.getInputs()[0], m_Constant(&value)) ||
      value.getType() != getScalarType(type))
    return refuse(op) << "its value must be a constant of the element type";
  rewriter.replaceOpWithNewOp<MapOp>(
      op, type, ValueRange(), getSizes(rewriter, op.getOutputs()[0]),
      rewriter.getMultiDimIdentityMap(type.getRank()),
      [&](ImplicitLocOpBuilder &builder, ValueRange) {
        return arith::ConstantOp::create(builder, value);
      });
  return success();
}

static LogicalResult raise(RewriterBase &rewriter, Operation *op) {
  auto hasLayout = [](Type type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor && tensor.getEncoding();
  };
  if (op->getNumResults() != 1 ||
      llvm::any_of(op->getOperandTypes(), llvm::IsaPred<BaseMemRefType>))
    return refuse(op) << "it must work on tensors and have one result";
  if (llvm::any_of(op->getOperandTypes(), hasLayout))
    return refuse(op) << "only Smalti's ops take tensors with a layout";

  rewriter.setInsertionPoint(op);
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case<linalg::MatmulOp, linalg::BatchMatmulOp>(
          [&](auto matmul) { return raiseMatmul(rewriter, matmul); })
      .Case([&](linalg::Mmt4DOp mmt4d) { return raiseMmt4d(rewriter, mmt4d); })
      .Case([&](linalg::PackOp pack) { return raisePack(rewriter, pack); })
      .Case([&](linalg::UnPackOp pack) { return raiseUnpack(rewriter, pack); })
      .Case([&](linalg::FillOp fill) { return raiseFill(rewriter, fill); })
      .Default([&](Operation *) -> LogicalResult {
        return refuse(op) << "of linalg, Smalti takes matmul, batch_matmul, "
                             "mmt4d, pack, unpack and fill";
      });
}

namespace {
struct RaiseLinalg : smalti::impl::RaiseLinalgBase<RaiseLinalg> {
  void runOnOperation() override {
    SmallVector<Operation *> ops;
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (!isa_and_present<linalg::LinalgDialect>(op->getDialect()))
        return WalkResult::advance();
      ops.push_back(op);
      return WalkResult::skip();
    });
    IRRewriter rewriter(&getContext());
    for (Operation *op : ops)
      if (failed(raise(rewriter, op)))
        return signalPassFailure();
    if (!ops.empty())
      (void)runRegionDCE(rewriter, getOperation()->getRegions());
  }
};
} // namespace

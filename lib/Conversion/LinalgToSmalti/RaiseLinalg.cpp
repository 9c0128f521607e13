#include "Raising.h"
#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

namespace smalti {
#define GEN_PASS_DEF_RAISELINALG
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;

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

static Raised raisePack(ImplicitLocOpBuilder &builder, linalg::PackOp op) {
  FailureOr<LayoutAttr> layout = getPackedLayout(op, op.getSourceRank());
  if (failed(layout))
    return failure();
  TypedAttr padding;
  if (op.getPaddingValue() &&
      !matchPattern(op.getPaddingValue(), m_Constant(&padding)))
    return refuse(op) << "its padding value must be a constant";
  return only(PackOp::create(builder, op.getDestType(), op.getSource(), *layout,
                             padding));
}

static Raised raiseUnpack(ImplicitLocOpBuilder &builder, linalg::UnPackOp op) {
  FailureOr<LayoutAttr> layout = getPackedLayout(op, op.getDestRank());
  if (failed(layout))
    return failure();
  return only(
      UnpackOp::create(builder, op.getDestType(), op.getSource(), *layout,
                       getDynamicSizes(builder, op.getDestType(),
                                       getSizes(builder, op.getDest()))));
}

static Raised raiseLinalg(ImplicitLocOpBuilder &builder, Operation *op) {
  if (op->getNumResults() == 0 ||
      llvm::any_of(op->getOperandTypes(), llvm::IsaPred<BaseMemRefType>))
    return refuse(op) << "it must work on tensors";
  return TypeSwitch<Operation *, Raised>(op)
      .Case([&](linalg::Mmt4DOp mmt4d) { return raiseMmt4d(builder, mmt4d); })
      .Case([&](linalg::PackOp pack) { return raisePack(builder, pack); })
      .Case([&](linalg::UnPackOp pack) { return raiseUnpack(builder, pack); })
      .Case([&](linalg::SoftmaxOp softmax) {
        return raiseSoftmax(builder, softmax);
      })
      .Case([&](linalg::LinalgOp loops) {
        Raised product = raiseContraction(builder, loops);
        return failed(product) || !product->empty()
                   ? product
                   : raiseLoops(builder, loops);
      })
      .Default(
          [&](Operation *) -> Raised {
            return refuse(op)
                   << "of linalg, Smalti takes contractions, "
                      "elementwise ops, reductions, softmax, pack and unpack";
          });
}

static Raised raise(Operation *op, quant::QuantizedType quantized) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  bool isLinalg = isa_and_present<linalg::LinalgDialect>(op->getDialect());
  bool isMappable = op->hasTrait<OpTrait::Tensorizable>() &&
                    isa<TensorType>(op->getResultTypes()[0]);
  if (isLinalg || isMappable || quantized ||
      (isa_and_present<tensor::TensorDialect>(op->getDialect()) &&
       !isa<tensor::DimOp>(op))) {
    for (Type type :
         llvm::concat<Type>(op->getOperandTypes(), op->getResultTypes())) {
      if (isa<UnrankedTensorType>(type))
        return refuse(op) << "its tensors must have a rank";
      if (auto tensor = dyn_cast<RankedTensorType>(type);
          tensor && tensor.getEncoding())
        return refuse(op) << "only Smalti's ops take tensors with a layout";
    }
  }
  if (isLinalg)
    return raiseLinalg(builder, op);
  if (quantized)
    return raiseQuantCast(builder, op, quantized);
  return isMappable ? raiseMappable(builder, op) : raiseShaping(builder, op);
}

/// Gives each quantized tensor its storage type, and returns the quantized type
/// that each cast had.
static DenseMap<Operation *, quant::QuantizedType>
stripQuantizedTypes(func::FuncOp function) {
  DenseMap<Operation *, quant::QuantizedType> types;
  for (Operation &op : function.getOps())
    if (isa_and_present<quant::QuantDialect>(op.getDialect()))
      for (Value value : {op.getOperand(0), Value(op.getResult(0))})
        if (auto type =
                dyn_cast<quant::QuantizedType>(getElementTypeOrSelf(value)))
          types[&op] = type;
  auto strip = [](ValueRange values) {
    for (Value value : values)
      value.setType(getStorageType(value.getType()));
  };
  strip(function.getArguments());
  for (Operation &op : function.getOps())
    strip(op.getResults());
  function.setType(FunctionType::get(
      function.getContext(), function.front().getArgumentTypes(),
      llvm::map_to_vector(function.getResultTypes(), getStorageType)));
  return types;
}

/// What still reads an empty tensor finds zeros.
static void fillEmpty(tensor::EmptyOp op) {
  if (!op.getType().getElementType().isIntOrFloat())
    return;
  IRRewriter rewriter(op);
  rewriter.replaceOp(
      op, buildFill(rewriter, op.getLoc(), op.getType(), op.getMixedSizes(),
                    rewriter.getZeroAttr(getScalarType(op.getType()))));
}

static LogicalResult raiseFunction(func::FuncOp function) {
  if (failed(checkSizeFormulas(function)))
    return failure();
  DenseMap<Operation *, quant::QuantizedType> quantized =
      stripQuantizedTypes(function);
  bool hasChanged = false;
  // Listed first, as asking for a size may move a later op.
  for (Operation *op :
       llvm::to_vector(llvm::make_pointer_range(function.front()))) {
    Raised values = raise(op, quantized.lookup(op));
    if (failed(values))
      return failure();
    if (values->empty() && !isa<cf::AssertOp>(op))
      continue;
    op->replaceAllUsesWith(*values);
    op->erase();
    hasChanged = true;
  }
  if (hasChanged)
    eraseDeadOps(function);
  function.walk(fillEmpty);
  storeBooleansAsBytes(function);
  return success();
}

namespace {
struct RaiseLinalg : smalti::impl::RaiseLinalgBase<RaiseLinalg> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (function.getBody().hasOneBlock() && failed(raiseFunction(function)))
        return signalPassFailure();
  }
};
} // namespace

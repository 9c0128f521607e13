#include "smalti/Dialect/Smalti/IR/Smalti.h"
#include "smalti/Passes.h"
#include "smalti/Target/Tensors.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace smalti {
#define GEN_PASS_DEF_MATERIALIZELAYOUTS
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;

static RankedTensorType getTypeWithLayout(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type && isa_and_present<LayoutAttr>(type.getEncoding()) ? type
                                                                 : nullptr;
}

/// The logical size that `op` asks for, in terms that outlive the layout.
static OpFoldResult getLogicalSize(OpBuilder &builder, tensor::DimOp op,
                                   int64_t dim) {
  auto type = cast<RankedTensorType>(op.getSource().getType());
  if (!type.isDynamicDim(dim))
    return builder.getIndexAttr(type.getDimSize(dim));
  AffineExpr size = builder.getAffineSymbolExpr(0);

  if (auto form = op.getSource().getDefiningOp<FormOp>()) {
    Layout::Factor factor = form.getResultLayout().getFactors()[dim];
    if (!factor.isOuter())
      return builder.getIndexAttr(factor.block);
    return affine::makeComposedFoldedAffineApply(builder, op.getLoc(),
                                                 size.ceilDiv(factor.divisor),
                                                 {form.getSizes()[factor.dim]});
  }
  // An argument is only its array, so its size is a whole number of blocks.
  Layout layout = getLayout(type);
  const auto *outer = llvm::find_if(layout.getFactors(), [&](auto factor) {
    return factor.dim == dim && factor.isOuter();
  });
  Value extent = tensor::DimOp::create(builder, op.getLoc(), op.getSource(),
                                       outer - layout.getFactors().begin());
  return affine::makeComposedFoldedAffineApply(builder, op.getLoc(),
                                               size * outer->divisor, {extent});
}

static LogicalResult indexPhysically(FormOp op) {
  SmallVector<Value> tensors = op.getInputs();
  tensors.push_back(op->getResult(0));
  SmallVector<AffineMap> maps = op.getMaps();
  for (auto [tensor, map] : llvm::zip_equal(tensors, maps)) {
    RankedTensorType type = getTypeWithLayout(tensor);
    if (!type)
      continue;
    map = getLayout(type)
              .getMap(op.getContext())
              .replaceDimsAndSymbols(map.getResults(), {}, map.getNumDims(), 0);
    if (!Layout::fromMap(map))
      return op.emitOpError("cannot index ") << type << " by blocks of its own";
  }
  op.setMaps(maps);
  return success();
}

static void packConstant(arith::ConstantOp op, RankedTensorType type) {
  auto constant = cast<DenseElementsAttr>(op.getValue());
  RankedTensorType physical = getPhysicalType(type);
  size_t stride = llvm::divideCeil(type.getElementTypeBitWidth(), 8);
  std::vector<char> packed(physical.getNumElements() * stride);
  Layout layout = getLayout(type), plain = Layout::getRowMajor(type.getRank());
  for (int64_t i = 0; i < type.getNumElements(); ++i)
    writeElement(
        packed.data(),
        layout.getOffset(type.getShape(), plain.getIndex(type.getShape(), i)),
        8 * stride,
        readElement(constant.getRawData().data(), constant.isSplat() ? 0 : i,
                    8 * stride));
  op.setValueAttr(DenseElementsAttr::getFromRawBuffer(physical, packed));
}

static LogicalResult materialize(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  SmallVector<Value> tensors(function.getArguments());
  for (Operation &op : llvm::make_early_inc_range(function.getOps())) {
    if (auto dim = dyn_cast<tensor::DimOp>(op)) {
      std::optional<int64_t> index = dim.getConstantIndex();
      if (!index || *index < 0 || *index >= dim.getSource().getType().getRank())
        return dim.emitOpError("must name one of the tensor's dimensions");
      rewriter.setInsertionPoint(dim);
      if (getTypeWithLayout(dim.getSource()))
        rewriter.replaceOp(dim, getValueOrCreateConstantIndexOp(
                                    rewriter, dim.getLoc(),
                                    getLogicalSize(rewriter, dim, *index)));
      continue;
    }
    if (!isa<FormOp, arith::ConstantOp, func::ReturnOp>(op) &&
        (llvm::any_of(op.getOperands(), getTypeWithLayout) ||
         llvm::any_of(op.getResults(), getTypeWithLayout)))
      return op.emitOpError("cannot keep a layout; only inner forms can");
    llvm::append_range(tensors, op.getResults());
  }

  for (FormOp form : function.getOps<FormOp>())
    if (failed(indexPhysically(form)))
      return failure();
  for (Value tensor : tensors) {
    RankedTensorType type = getTypeWithLayout(tensor);
    if (!type)
      continue;
    if (auto constant = tensor.getDefiningOp<arith::ConstantOp>())
      packConstant(constant, type);
    tensor.setType(getPhysicalType(type));
  }
  function.setType(
      rewriter.getFunctionType(function.front().getArgumentTypes(),
                               function.front().back().getOperandTypes()));
  return success();
}

namespace {
struct MaterializeLayouts
    : smalti::impl::MaterializeLayoutsBase<MaterializeLayouts> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (function.getBody().hasOneBlock() && failed(materialize(function)))
        return signalPassFailure();
  }
};
} // namespace

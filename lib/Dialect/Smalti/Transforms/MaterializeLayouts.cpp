#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Dialect/Smalti/IR/Smalti.h"
#include "smalti/Passes.h"
#include "smalti/Target/Tensors.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace smalti {
#define GEN_PASS_DEF_MATERIALIZELAYOUTS
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;

static RankedTensorType getTypeWithLayout(Value value) {
  return hasLayout(value.getType()) ? cast<RankedTensorType>(value.getType())
                                    : nullptr;
}

/// The physical array, which for a texture on Vulkan is an image.
static RankedTensorType getStorage(RankedTensorType type,
                                   plan::TargetAttr target) {
  auto texture = dyn_cast<TextureAttr>(type.getEncoding());
  if (!texture || !target || target.isCpu())
    return getPhysicalType(type);
  auto [z, y, x] = texture.groupDims(type.getRank());
  return getPhysicalType(type).cloneWithEncoding(
      ImageAttr::get(type.getContext(), z.size(), y.size(), x.size()));
}

/// Refuses an image whose static extents the device cannot have.
static LogicalResult checkImage(Value tensor, plan::TargetAttr target) {
  ImageAttr image = getImage(tensor.getType());
  if (!image)
    return success();
  std::array<int64_t, 4> extents = {1, 1, 1, 1};
  for (auto [axis, size] :
       llvm::enumerate(cast<ShapedType>(tensor.getType()).getShape()))
    extents[image.getCoordinate(axis)] *= std::max<int64_t>(size, 1);
  int64_t limit = target.getLimit("image-size");
  if (*llvm::max_element(extents) <= limit)
    return success();
  return emitError(tensor.getLoc())
         << "this texture takes an image of "
         << formatShape(ArrayRef(extents).drop_back()) << " texels, and "
         << target.getModel() << " allows " << limit
         << " along each axis; keep it in a buffer, or pack another dimension";
}

/// Has `op` ask for the same size of the physical array.
static LogicalResult askPhysically(tensor::DimOp op, RankedTensorType type) {
  std::optional<int64_t> dim = op.getConstantIndex();
  if (!dim || *dim < 0 || *dim >= type.getRank())
    return op.emitOpError("must name one of the tensor's dimensions");
  IRRewriter rewriter(op);
  if (!type.isDynamicDim(*dim)) {
    rewriter.replaceOpWithNewOp<arith::ConstantIndexOp>(op,
                                                        type.getDimSize(*dim));
    return success();
  }
  Layout layout = getLayout(type);
  const auto *axis = llvm::find(layout.getFactors(),
                                Layout::Factor{static_cast<int>(*dim), 1, 0});
  if (axis == layout.getFactors().end())
    return op.emitOpError("cannot find the size of a blocked dimension");
  op.getIndexMutable().assign(arith::ConstantIndexOp::create(
      rewriter, op.getLoc(), axis - layout.getFactors().begin()));
  return success();
}

static LogicalResult indexPhysically(FormOp op) {
  SmallVector<Value> tensors = op.getInputs();
  tensors.push_back(op->getResult(0));
  SmallVector<AffineMap> maps = op.getMaps();
  for (auto [tensor, map] : llvm::zip_equal(tensors, maps)) {
    RankedTensorType type = getTypeWithLayout(tensor);
    if (!type)
      continue;
    map = composeIndexing(getLayout(type).getMap(op.getContext()), map);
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
  SmallVector<Value> tensors(function.getArguments());
  for (Operation &op : llvm::make_early_inc_range(function.getOps())) {
    if (auto dim = dyn_cast<tensor::DimOp>(op)) {
      RankedTensorType type = getTypeWithLayout(dim.getSource());
      if (type && failed(askPhysically(dim, type)))
        return failure();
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
    auto constant = tensor.getDefiningOp<arith::ConstantOp>();
    if (constant)
      packConstant(constant, type);
    plan::TargetAttr target = plan::findTarget(function);
    tensor.setType(constant ? getPhysicalType(type) : getStorage(type, target));
    if (failed(checkImage(tensor, target)))
      return failure();
  }
  function.setType(FunctionType::get(
      function.getContext(), function.front().getArgumentTypes(),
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

#include "Buffers.h"
#include "KernelLibrary.h"
#include "LiftConstants.h"
#include "smalti/Dialect/Smalti/Transforms/Sizes.h"
#include "smalti/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Support/DebugStringHelper.h"

namespace smalti {
#define GEN_PASS_DEF_OUTLINEKERNELS
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;

namespace {

/// Rewrites one function from tensors to buffers. Every size is tracked as an
/// expression whose symbols are the run-time dimensions of the arguments.
class Planner {
public:
  Planner(func::FuncOp function, KernelLibrary &library)
      : function(function), library(library),
        builder(function.getLoc(), function.getContext()) {}

  LogicalResult run() {
    Block &tensorBody = function.front();
    liftConstants(function);
    copyWhereNeeded(function);
    bindArguments(tensorBody);
    for (Operation &op : tensorBody) {
      builder.setLoc(op.getLoc());
      if (failed(plan(&op)) || !isValid)
        return failure();
    }
    tensorBody.erase();
    function.setType(
        builder.getFunctionType(function.front().getArgumentTypes(),
                                function.front().back().getOperandTypes()));
    return success();
  }

private:
  void bindArguments(Block &tensorBody) {
    Block *body = builder.createBlock(&function.getBody(), function.end());
    auto addSymbol = [&](Value size) {
      symbols.push_back(size);
      return builder.getAffineSymbolExpr(symbols.size() - 1);
    };
    for (BlockArgument tensor : tensorBody.getArguments()) {
      if (tensor.getType().isIndex()) {
        sizes.values[tensor] =
            addSymbol(body->addArgument(tensor.getType(), tensor.getLoc()));
        continue;
      }
      MemRefType type = getBufferType(tensor.getType());
      Value memref = buffers[tensor] = body->addArgument(type, tensor.getLoc());
      Extents &shape = sizes.shapes[tensor];
      for (auto [axis, size] : llvm::enumerate(type.getShape()))
        shape.push_back(
            ShapedType::isStatic(size)
                ? builder.getAffineConstantExpr(size)
                : addSymbol(memref::DimOp::create(builder, memref, axis)));
    }
  }

  LogicalResult plan(Operation *op) {
    if (llvm::any_of(op->getResultTypes(), hasLayout))
      return op->emitError("run --smalti-materialize-layouts before outlining");
    if (!isa<FormOp, SliceOp, GatherOp, tensor::DimOp>(op) &&
        llvm::any_of(op->getOperands(), isWindow))
      return op->emitError("run --smalti-reduce-to-forms before outlining");
    return TypeSwitch<Operation *, LogicalResult>(op)
        .Case<arith::ConstantOp, tensor::DimOp, affine::AffineApplyOp,
              plan::RequireOp, ReshapeOp, SliceOp, GatherOp, IotaOp, ConcatOp,
              FormOp, func::ReturnOp>([&](auto typed) { return planOp(typed); })
        .Default([](Operation *other) -> LogicalResult {
          return other->emitOpError(
              "is not an inner form, so it has no kernel");
        });
  }

  LogicalResult planOp(arith::ConstantOp op) {
    if (auto value = dyn_cast<DenseElementsAttr>(op.getValue())) {
      MemRefType type = getBufferType(op.getType());
      buffers[op] = plan::ConstantOp::create(builder, type, value);
      sizes.shapes[op] =
          getAffineConstantExprs(type.getShape(), op.getContext());
    } else if (std::optional<int64_t> size =
                   getConstantIntValue(op.getValue())) {
      sizes.values[op] = builder.getAffineConstantExpr(*size);
    }
    return success();
  }

  LogicalResult planOp(tensor::DimOp op) {
    Extents shape = getShape(op.getSource());
    auto axis = static_cast<uint64_t>(op.getConstantIndex().value_or(-1));
    if (axis >= shape.size())
      return op.emitOpError("must name one of the tensor's dimensions");
    sizes.values[op] = shape[axis];
    return success();
  }

  LogicalResult planOp(affine::AffineApplyOp op) {
    Extents operands = sizes.get(getAsOpFoldResult(op.getOperands()));
    sizes.values[op] = substitute(op.getMap(), operands);
    return success();
  }

  LogicalResult planOp(plan::RequireOp op) {
    require(sizes.get(op.getSize()), sizes.get(op.getExpected()),
            op.getMessage(), op.getAtMost());
    return success();
  }

  LogicalResult planOp(ReshapeOp op) {
    Extents shape = sizes.get(op.getMixedSizes());
    require(count(getShape(op.getSource())), count(shape),
            "the number of elements of " + describe(op.getSource()));
    Value source = buffers[op.getSource()];
    buffers[op] =
        plan::ViewOp::create(builder, getBufferType(op.getType()), source,
                             getDynamicValues(op.getType(), shape));
    sizes.shapes[op] = shape;
    return success();
  }

  LogicalResult planOp(SliceOp op) {
    Extents shape = sizes.get(op.getSizes());
    for (auto [dim, extent, start, size, step] :
         llvm::enumerate(getShape(op.getSource()), sizes.get(op.getStarts()),
                         shape, op.getSteps())) {
      if (size == 0)
        continue;
      AffineExpr first = start, last = start + ((size - 1) * step);
      if (step < 0)
        std::swap(first, last);
      std::string place =
          (" dimension " + Twine(dim) + " of " + describe(op.getSource()))
              .str();
      require(-size, size * 0, "the negated size of a slice of" + place,
              /*atMost=*/true);
      // 0 for an empty slice, which may start anywhere, and otherwise 1.
      AffineExpr any = size.ceilDiv(kMaxElements);
      require(-first * any, size * 0, "the reach of a slice before" + place,
              /*atMost=*/true);
      require((last + 1) * any, extent, "the end of a slice of" + place,
              /*atMost=*/true);
    }
    sizes.shapes[op] = shape;
    return success();
  }

  LogicalResult planOp(GatherOp op) {
    Extents shape = getShape(op.getSource()),
            picked = getShape(op.getIndices());
    AffineExpr extent = shape[op.getAxis()], indices = count(picked);
    if (extent == 0 || !isa<AffineConstantExpr>(extent))
      require(indices, indices * extent,
              "the number of indices into an empty dimension of " +
                  describe(op.getSource()),
              /*atMost=*/true);
    sizes.shapes[op] = replaceAxis(shape, op.getAxis(), picked);
    return success();
  }

  LogicalResult planOp(IotaOp op) {
    AffineExpr size = sizes.get(op.getSize());
    if (op.getType().getElementType().isInteger(32))
      require(size, builder.getAffineConstantExpr(int64_t{1} << 31),
              "the size of an iota of i32", /*atMost=*/true);
    sizes.shapes[op] = {size};
    return success();
  }

  LogicalResult planOp(ConcatOp op) {
    Extents shape = getShape(op.getParts().front());
    AffineExpr &length = shape[op.getAxis()] = builder.getAffineConstantExpr(0);
    SmallVector<Part> parts;
    for (Value tensor : op.getParts()) {
      Part &part = parts.emplace_back(op, Extents(shape.size(), length * 0));
      part.place[op.getAxis()] = length;
      for (auto [axis, size] : llvm::enumerate(getShape(tensor))) {
        if (axis == op.getAxis())
          length = length + size;
        else
          require(size, shape[axis],
                  "dimension " + Twine(axis) + " of a part to be joined");
      }
    }
    setShape(op, shape);
    allocate(op);
    for (auto [tensor, part] : llvm::zip_equal(op.getParts(), parts)) {
      // Its own sizes are those that its kernel takes already.
      part.place.append(getShape(tensor));
      part.place[shape.size() + op.getAxis()] = length;
      dispatch(tensor.getDefiningOp<FormOp>(), op, part);
    }
    return success();
  }

  LogicalResult planOp(FormOp op) {
    Extents loops = sizes.get(op.getSizes());
    for (AffineExpr size : loops)
      if (auto constant = dyn_cast<AffineConstantExpr>(size);
          constant &&
          (constant.getValue() < 0 || constant.getValue() > kMaxElements))
        return emitError(op.getLoc())
               << "expected a size from 0 to 2^44, not " << constant.getValue();
    // A part or a row has no buffer whose allocation would refuse its size.
    for (AffineExpr size : loops)
      if (auto map = dyn_cast<MapOp>(*op);
          subtracts(size) && map && (map.getRows() || findWhole(op)))
        require(-size, size * 0, "the negation of a size",
                /*atMost=*/true);
    for (auto [index, tensor] : llvm::enumerate(op.getInputs()))
      requireShape(tensor, op.getInputLayout(index), loops);
    Value result = op->getResult(0);
    Layout layout = op.getResultLayout();
    setShape(result, llvm::map_to_vector(layout.getFactors(),
                                         [&](Layout::Factor factor) {
                                           return getExtent(factor, loops);
                                         }));
    if (!findWhole(op)) {
      allocate(result);
      dispatch(op, result, {});
    }
    return success();
  }

  LogicalResult planOp(func::ReturnOp op) {
    SmallVector<Value> results;
    for (Value tensor : op.getOperands()) {
      if (SmallVector<int32_t> reusable = findReusableArguments(tensor);
          !reusable.empty())
        function.setResultAttr(results.size(), plan::kInPlaceAttrName,
                               builder.getDenseI32ArrayAttr(reusable));
      results.push_back(buffers[tensor]);
    }
    func::ReturnOp::create(builder, results);
    return success();
  }

  void dispatch(FormOp op, Value result, const Part &part) {
    KernelUse use = library.getKernel(op, sizes, part);
    plan::DispatchOp::create(
        builder, use.kernel.getSymName(),
        llvm::map_to_vector(
            use.tensors, [&](Value tensor) { return buffers.lookup(tensor); }),
        llvm::map_to_vector(use.sizes,
                            [&](AffineExpr size) {
                              return materialize(builder, size, symbols);
                            }),
        buffers[result], findStage(result));
  }

  /// What an error calls it.
  static std::string describe(Value tensor) {
    if (auto argument = dyn_cast<BlockArgument>(tensor))
      return "input " + std::to_string(argument.getArgNumber());
    if (auto reshape = tensor.getDefiningOp<ReshapeOp>())
      return describe(reshape.getSource()) + ", reshaped,";
    return tensor.getDefiningOp<arith::ConstantOp>() ? "a constant"
                                                     : "an intermediate result";
  }

  Extents getShape(Value tensor) const { return sizes.shapes.lookup(tensor); }

  AffineExpr count(ArrayRef<AffineExpr> extents) {
    return llvm::product_of(extents, builder.getAffineConstantExpr(1));
  }

  AffineExpr getExtent(Layout::Factor factor, ArrayRef<AffineExpr> loops) {
    return factor.isOuter() ? loops[factor.dim].ceilDiv(factor.divisor)
                            : builder.getAffineConstantExpr(factor.block);
  }

  SmallVector<Value> getDynamicValues(ShapedType type, const Extents &shape) {
    SmallVector<Value> values;
    for (auto [axis, size] : llvm::enumerate(shape))
      if (type.isDynamicDim(axis))
        values.push_back(materialize(builder, size, symbols));
    return values;
  }

  void require(AffineExpr size, AffineExpr expected, const Twine &what,
               bool atMost = false) {
    auto room = dyn_cast<AffineConstantExpr>(expected - size);
    if (size == expected || (atMost && room && room.getValue() >= 0) ||
        !required.insert({size, expected, atMost}).second)
      return;
    // Kernels that run at load would not wait for a guard.
    if (isa<AffineConstantExpr>(size) && isa<AffineConstantExpr>(expected)) {
      emitError(builder.getLoc())
          << "the sizes do not fit together: " << what << " is "
          << debugString(size) << ", but must be " << (atMost ? "at most " : "")
          << debugString(expected);
      isValid = false;
    }
    Value actual = materialize(builder, size, symbols);
    plan::RequireOp::create(builder, actual,
                            materialize(builder, expected, symbols), what.str(),
                            atMost);
  }

  void requireShape(Value tensor, const Layout &layout,
                    ArrayRef<AffineExpr> loops) {
    auto type = cast<ShapedType>(tensor.getType());
    for (auto [axis, factor, size] :
         llvm::enumerate(layout.getFactors(), getShape(tensor)))
      if (factor.dim != Layout::kNoDim || type.isDynamicDim(axis))
        require(size, getExtent(factor, loops),
                "dimension " + Twine(axis) + " of " + describe(tensor));
  }

  /// Holds `shape` to the sizes that the tensor's type declares.
  void setShape(Value tensor, Extents shape) {
    auto type = cast<ShapedType>(tensor.getType());
    for (auto [axis, extent] : llvm::enumerate(shape)) {
      if (type.isDynamicDim(axis))
        continue;
      AffineExpr declared =
          builder.getAffineConstantExpr(type.getDimSize(axis));
      require(std::exchange(extent, declared), declared,
              "dimension " + Twine(axis) + " of " + describe(tensor));
    }
    sizes.shapes[tensor] = std::move(shape);
  }

  void allocate(Value tensor) {
    MemRefType type = getBufferType(tensor.getType());
    buffers[tensor] = memref::AllocOp::create(
        builder, type, getDynamicValues(type, getShape(tensor)));
  }

  func::FuncOp function;
  KernelLibrary &library;
  ImplicitLocOpBuilder builder;
  SmallVector<Value> symbols;
  SymbolicSizes sizes;
  DenseMap<Value, Value> buffers;
  DenseSet<std::tuple<AffineExpr, AffineExpr, int>> required;
  bool isValid = true;
};

struct OutlineKernels : smalti::impl::OutlineKernelsBase<OutlineKernels> {
  void runOnOperation() override {
    KernelLibrary library(getOperation());
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      auto types = llvm::concat<const Type>(function.getArgumentTypes(),
                                            function.getResultTypes());
      if (llvm::none_of(types, llvm::IsaPred<TensorType>))
        continue;
      if (!function.getBody().hasOneBlock() ||
          !llvm::all_of(types, llvm::IsaPred<RankedTensorType, IndexType>) ||
          llvm::any_of(function.getResultTypes(), llvm::IsaPred<IndexType>)) {
        function.emitError("expected one block, from tensors to tensors");
        return signalPassFailure();
      }
      if (failed(Planner(function, library).run()))
        return signalPassFailure();
    }
  }
};

} // namespace

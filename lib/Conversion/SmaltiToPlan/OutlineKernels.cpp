#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Dialect/Smalti/IR/Smalti.h"
#include "smalti/Dialect/Smalti/Transforms/Stages.h"
#include "smalti/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

namespace smalti {
#define GEN_PASS_DEF_OUTLINEKERNELS
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;

static MemRefType getBufferType(Type tensor) {
  auto type = cast<RankedTensorType>(tensor);
  return MemRefType::get(type.getShape(), type.getElementType(), AffineMap(),
                         getImage(type));
}

/// `size`, an expression over `symbols`, as a value or a constant.
static OpFoldResult materialize(ImplicitLocOpBuilder &builder, AffineExpr size,
                                ValueRange symbols) {
  return affine::makeComposedFoldedAffineApply(
      builder, builder.getLoc(), AffineMap::get(0, symbols.size(), size),
      getAsOpFoldResult(symbols));
}

/// The arguments whose memory `result` can be written into: those that its map
/// is the last to read, each element just before it writes the same place.
static SmallVector<int32_t> findReusableArguments(Value result) {
  SmallVector<int32_t> numbers;
  auto map = result.getDefiningOp<MapOp>();
  if (!map || map.getMaximum())
    return numbers;
  SmallVector<AffineMap> maps = cast<FormOp>(*map).getMaps();
  for (BlockArgument argument : map->getBlock()->getArguments()) {
    auto isHarmless = [&](OpOperand &use) {
      if (use.getOwner() == map)
        return maps[use.getOperandNumber()] == maps.back();
      return isa<tensor::DimOp>(use.getOwner()) ||
             (!isa<ReshapeOp>(use.getOwner()) &&
              use.getOwner()->isBeforeInBlock(map));
    };
    auto type = dyn_cast<RankedTensorType>(argument.getType());
    if (type && !getImage(type) && !getImage(map.getType()) &&
        type.getElementTypeBitWidth() ==
            map.getType().getElementTypeBitWidth() &&
        llvm::is_contained(map.getInputs(), argument) &&
        llvm::all_of(argument.getUses(), isHarmless))
      numbers.push_back(static_cast<int32_t>(argument.getArgNumber()));
  }
  return numbers;
}

namespace {

/// The module's kernels, of which no two are equal.
class KernelLibrary {
public:
  explicit KernelLibrary(ModuleOp module) : symbols(module) {}

  /// A kernel that computes `op`, whose loop sizes are `sizes` in terms of
  /// `sizeCount` symbols. It is placed before `user`.
  plan::KernelOp getKernel(FormOp op, ArrayRef<AffineExpr> sizes,
                           unsigned sizeCount, Operation *user) {
    plan::KernelOp kernel = createKernel(op, sizes, sizeCount);
    std::string text;
    llvm::raw_string_ostream stream(text);
    kernel.print(stream, OpPrintingFlags().printGenericOpForm());
    auto [entry, isNew] = kernels.try_emplace(text, kernel);
    if (!isNew) {
      kernel.erase();
      return entry->second;
    }
    kernel.setSymName(
        (kernel.getSymName() + "_" + Twine(kernels.size() - 1)).str());
    symbols.insert(kernel, user->getIterator());
    return kernel;
  }

private:
  static plan::KernelOp createKernel(FormOp op, ArrayRef<AffineExpr> sizes,
                                     unsigned sizeCount) {
    ImplicitLocOpBuilder builder(op.getLoc(), op.getContext());
    SmallVector<Type> arguments(op.getInputs().getTypes());
    SmallVector<Type> buffers = llvm::map_to_vector(
        arguments, [](Type type) -> Type { return getBufferType(type); });
    arguments.append(sizeCount, builder.getIndexType());
    buffers.append(sizeCount, builder.getIndexType());

    auto kernel = plan::KernelOp::create(
        builder, isa<MapOp>(op) ? "map" : "matmul",
        builder.getFunctionType(buffers, getBufferType(op.getResultType())),
        /*product_sizes=*/nullptr);
    if (isa<ContractionOp>(op))
      kernel.setProductSizes(
          AffineMap::get(0, sizeCount, sizes, op.getContext()));
    builder.createBlock(&kernel.getVariants());
    auto variant = plan::VariantOp::create(builder, TypeRange(), ValueRange());
    Block *body = builder.createBlock(
        &variant.getRegion(), {}, arguments,
        SmallVector<Location>(arguments.size(), op.getLoc()));

    SmallVector<Value> operands(body->getArguments().drop_back(sizeCount));
    for (auto [size, staticSize] : llvm::zip_equal(sizes, op.getStaticSizes()))
      if (ShapedType::isDynamic(staticSize))
        operands.push_back(getValueOrCreateConstantIndexOp(
            builder, op.getLoc(),
            materialize(builder, size,
                        body->getArguments().take_back(sizeCount))));
    Operation *form = builder.clone(*op);
    form->setOperands(operands);
    plan::YieldOp::create(builder, form->getResults());
    return kernel;
  }

  SymbolTable symbols;
  llvm::StringMap<plan::KernelOp> kernels;
};

/// Rewrites one function from tensors to buffers. Every size is tracked as an
/// expression whose symbols are the run-time dimensions of the arguments.
class Planner {
public:
  Planner(func::FuncOp function, KernelLibrary &library)
      : function(function), library(library),
        builder(function.getLoc(), function.getContext()) {}

  LogicalResult run() {
    Block &tensorBody = function.front();
    bindArguments(tensorBody);
    for (Operation &op : tensorBody) {
      builder.setLoc(op.getLoc());
      if (failed(plan(&op)))
        return failure();
    }
    tensorBody.erase();
    function.setType(
        builder.getFunctionType(function.front().getArgumentTypes(),
                                function.front().back().getOperandTypes()));
    return success();
  }

private:
  struct Buffer {
    Value memref;
    SmallVector<AffineExpr> shape;
    /// What an error calls it.
    std::string name;
  };

  void bindArguments(Block &tensorBody) {
    Block *body = builder.createBlock(&function.getBody(), function.end());
    for (BlockArgument tensor : tensorBody.getArguments()) {
      if (tensor.getType().isIndex()) {
        sizes[tensor] = builder.getAffineSymbolExpr(symbols.size());
        symbols.push_back(body->addArgument(tensor.getType(), tensor.getLoc()));
        continue;
      }
      MemRefType type = getBufferType(tensor.getType());
      Buffer &buffer = buffers[tensor];
      buffer.memref = body->addArgument(type, tensor.getLoc());
      buffer.name = "input " + std::to_string(tensor.getArgNumber());
      for (auto [axis, size] : llvm::enumerate(type.getShape())) {
        if (ShapedType::isStatic(size)) {
          buffer.shape.push_back(builder.getAffineConstantExpr(size));
          continue;
        }
        buffer.shape.push_back(builder.getAffineSymbolExpr(symbols.size()));
        symbols.push_back(memref::DimOp::create(builder, buffer.memref, axis));
      }
    }
  }

  LogicalResult plan(Operation *op) {
    if (llvm::any_of(op->getResultTypes(), hasLayout))
      return op->emitError("run --smalti-materialize-layouts before outlining");
    return TypeSwitch<Operation *, LogicalResult>(op)
        .Case<arith::ConstantOp, tensor::DimOp, affine::AffineApplyOp,
              plan::RequireOp, ReshapeOp, FormOp, func::ReturnOp>(
            [&](auto typed) { return planOp(typed); })
        .Default([](Operation *other) -> LogicalResult {
          return other->emitOpError(
              "is not an inner form, so it has no kernel");
        });
  }

  LogicalResult planOp(arith::ConstantOp op) {
    if (auto value = dyn_cast<DenseElementsAttr>(op.getValue())) {
      MemRefType type = getBufferType(op.getType());
      buffers[op] = {plan::ConstantOp::create(builder, type, value),
                     getAffineConstantExprs(type.getShape(), op.getContext()),
                     "a constant"};
    } else if (std::optional<int64_t> size =
                   getConstantIntValue(op.getValue())) {
      sizes[op] = builder.getAffineConstantExpr(*size);
    }
    return success();
  }

  LogicalResult planOp(tensor::DimOp op) {
    ArrayRef<AffineExpr> shape = buffers[op.getSource()].shape;
    auto axis = static_cast<uint64_t>(op.getConstantIndex().value_or(-1));
    if (axis >= shape.size())
      return op.emitOpError("must name one of the tensor's dimensions");
    sizes[op] = shape[axis];
    return success();
  }

  LogicalResult planOp(affine::AffineApplyOp op) {
    SmallVector<AffineExpr> operands = llvm::map_to_vector(
        op.getOperands(), [&](Value size) { return sizes[size]; });
    unsigned dims = op.getMap().getNumDims();
    sizes[op] = op.getMap().getResult(0).replaceDimsAndSymbols(
        ArrayRef(operands).take_front(dims),
        ArrayRef(operands).drop_front(dims));
    return success();
  }

  LogicalResult planOp(plan::RequireOp op) {
    require(sizes[op.getSize()], sizes[op.getExpected()], op.getMessage());
    return success();
  }

  SmallVector<AffineExpr> getExprs(ArrayRef<OpFoldResult> mixed) {
    return llvm::map_to_vector(mixed, [&](OpFoldResult size) {
      return isa<Value>(size)
                 ? sizes[cast<Value>(size)]
                 : builder.getAffineConstantExpr(*getConstantIntValue(size));
    });
  }

  LogicalResult planOp(ReshapeOp op) {
    const Buffer source = buffers[op.getSource()];
    SmallVector<AffineExpr> shape = getExprs(op.getMixedSizes());
    auto count = [&](ArrayRef<AffineExpr> extents) {
      return llvm::product_of(extents, builder.getAffineConstantExpr(1));
    };
    require(count(source.shape), count(shape),
            "the number of elements of " + source.name);
    SmallVector<Value> dynamicSizes;
    for (Value size : op.getSizes())
      dynamicSizes.push_back(getValue(sizes[size]));
    buffers[op] = {plan::ViewOp::create(builder, getBufferType(op.getType()),
                                        source.memref, dynamicSizes),
                   shape, source.name + ", reshaped,"};
    return success();
  }

  LogicalResult planOp(FormOp op) {
    SmallVector<AffineExpr> loops = getExprs(op.getSizes());
    for (AffineExpr size : loops)
      if (auto constant = dyn_cast<AffineConstantExpr>(size);
          constant &&
          (constant.getValue() < 0 || constant.getValue() > kMaxElements))
        return emitError(op.getLoc())
               << "expected a size from 0 to 2^44, not " << constant.getValue();
    SmallVector<Value> inputs;
    for (auto [index, tensor] : llvm::enumerate(op.getInputs())) {
      const Buffer &input = buffers[tensor];
      requireShape(input, op.getInputLayout(index), loops);
      inputs.push_back(input.memref);
    }
    Buffer result = allocate(op, loops);

    // The kernel takes only the symbols that it uses, numbered as it meets
    // them.
    SmallVector<Value> used;
    DenseMap<AffineExpr, AffineExpr> renumbered;
    for (AffineExpr &size : loops) {
      size.walk([&](AffineExpr part) {
        if (auto symbol = dyn_cast<AffineSymbolExpr>(part);
            symbol && !renumbered.contains(symbol)) {
          renumbered[symbol] = builder.getAffineSymbolExpr(used.size());
          used.push_back(symbols[symbol.getPosition()]);
        }
      });
      size = size.replace(renumbered);
    }
    plan::KernelOp kernel = library.getKernel(op, loops, used.size(), function);
    plan::DispatchOp::create(builder, kernel.getSymName(), inputs, used,
                             result.memref, findStage(op->getResult(0)));
    buffers[op->getResult(0)] = std::move(result);
    return success();
  }

  /// What serves only as a result is written in each call, with no copy.
  static Stage findStage(Value tensor) {
    return llvm::all_of(tensor.getUsers(), llvm::IsaPred<func::ReturnOp>)
               ? Stage::Call
               : getStage(tensor);
  }

  /// Each result needs a buffer of its own that a kernel writes.
  LogicalResult planOp(func::ReturnOp op) {
    SmallVector<Value> results;
    DenseSet<Value> returned;
    for (Value tensor : op.getOperands()) {
      Value memref = buffers[tensor].memref;
      Value written = tensor;
      while (auto reshape = written.getDefiningOp<ReshapeOp>())
        written = reshape.getSource();
      if (!written.getDefiningOp<FormOp>() ||
          findStage(written) != Stage::Call || !returned.insert(written).second)
        memref = copy(tensor, op);
      else if (SmallVector<int32_t> reusable = findReusableArguments(tensor);
               !reusable.empty())
        function.setResultAttr(results.size(), plan::kInPlaceAttrName,
                               builder.getDenseI32ArrayAttr(reusable));
      results.push_back(memref);
    }
    func::ReturnOp::create(builder, results);
    return success();
  }

  Value copy(Value tensor, Operation *user) {
    ImplicitLocOpBuilder before(user->getLoc(), user);
    auto type = cast<RankedTensorType>(tensor.getType());
    SmallVector<OpFoldResult> shape;
    for (int64_t axis : llvm::seq(type.getRank())) {
      shape.push_back(
          tensor::getMixedSize(before, user->getLoc(), tensor, axis));
      if (auto size = dyn_cast<Value>(shape.back()))
        sizes[size] = buffers[tensor].shape[axis];
    }
    AffineMap identity = before.getMultiDimIdentityMap(type.getRank());
    auto map = MapOp::create(before, type, tensor, shape, {identity, identity},
                             buildIdentity);
    (void)planOp(cast<FormOp>(*map));
    return buffers[map].memref;
  }

  AffineExpr getExtent(Layout::Factor factor, ArrayRef<AffineExpr> loops) {
    return factor.isOuter() ? loops[factor.dim].ceilDiv(factor.divisor)
                            : builder.getAffineConstantExpr(factor.block);
  }

  Value getValue(AffineExpr size) {
    return getValueOrCreateConstantIndexOp(builder, builder.getLoc(),
                                           materialize(builder, size, symbols));
  }

  void require(AffineExpr size, AffineExpr expected, const Twine &what) {
    if (size != expected && required.insert({size, expected}).second)
      plan::RequireOp::create(builder, getValue(size), getValue(expected),
                              what.str());
  }

  void requireShape(const Buffer &buffer, const Layout &layout,
                    ArrayRef<AffineExpr> loops) {
    auto type = cast<MemRefType>(buffer.memref.getType());
    for (auto [axis, factor] : llvm::enumerate(layout.getFactors()))
      if (factor.dim != Layout::kNoDim || type.isDynamicDim(axis))
        require(buffer.shape[axis], getExtent(factor, loops),
                "dimension " + Twine(axis) + " of " + buffer.name);
  }

  Buffer allocate(FormOp op, ArrayRef<AffineExpr> loops) {
    MemRefType type = getBufferType(op.getResultType());
    Buffer result{nullptr, {}, "an intermediate result"};
    SmallVector<Value> dynamicSizes;
    Layout layout = op.getResultLayout();
    for (auto [axis, factor] : llvm::enumerate(layout.getFactors())) {
      AffineExpr extent = getExtent(factor, loops);
      if (type.isDynamicDim(axis)) {
        dynamicSizes.push_back(getValue(extent));
      } else {
        AffineExpr declared =
            builder.getAffineConstantExpr(type.getDimSize(axis));
        require(std::exchange(extent, declared), declared,
                "dimension " + Twine(axis) + " of " + result.name);
      }
      result.shape.push_back(extent);
    }
    result.memref = memref::AllocOp::create(builder, type, dynamicSizes);
    return result;
  }

  func::FuncOp function;
  KernelLibrary &library;
  ImplicitLocOpBuilder builder;
  SmallVector<Value> symbols;
  DenseMap<Value, Buffer> buffers;
  DenseMap<Value, AffineExpr> sizes;
  DenseSet<std::pair<AffineExpr, AffineExpr>> required;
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

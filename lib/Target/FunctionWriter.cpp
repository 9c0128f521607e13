#include "FunctionWriter.h"

#include "format/Container.h"
#include "smalti/Dialect/Smalti/IR/Smalti.h"
#include "smalti/Target/Tensors.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace smalti;
using flatbuffers::Offset;
using format::SizeOp;

namespace {

/// A function's size arithmetic, with each step stored once.
class SizeTable {
public:
  uint32_t get(SizeOp op, int64_t lhs, int64_t rhs = 0) {
    auto [entry, isNew] = numbers.try_emplace({op, lhs, rhs}, steps.size());
    if (isNew)
      steps.emplace_back(lhs, rhs, op);
    return entry->second;
  }

  /// `operands` are the sizes that stand for `dims` dimensions, then symbols.
  uint32_t get(AffineExpr expr, ArrayRef<uint32_t> operands,
               unsigned dims = 0) {
    if (auto constant = dyn_cast<AffineConstantExpr>(expr))
      return get(SizeOp::Constant, constant.getValue());
    if (auto dim = dyn_cast<AffineDimExpr>(expr))
      return operands[dim.getPosition()];
    if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
      return operands[dims + symbol.getPosition()];
    // In the order of AffineExprKind.
    constexpr std::array kOps = {SizeOp::Add, SizeOp::Mul, SizeOp::Mod,
                                 SizeOp::FloorDiv, SizeOp::CeilDiv};
    auto binary = cast<AffineBinaryOpExpr>(expr);
    uint32_t lhs = get(binary.getLHS(), operands, dims);
    return get(kOps[static_cast<size_t>(expr.getKind())], lhs,
               get(binary.getRHS(), operands, dims));
  }

  std::vector<format::Size> steps;

private:
  std::map<std::tuple<SizeOp, int64_t, int64_t>, uint32_t> numbers;
};

class FunctionWriter {
public:
  FunctionWriter(func::FuncOp function, FileBuilder &file)
      : function(function), file(file), out(file.flatbuffer) {}

  FailureOr<Offset<format::Function>> write() {
    if (failed(numberBuffers()))
      return failure();
    for (Operation &op : function.front().without_terminator())
      if (failed(
              TypeSwitch<Operation *, LogicalResult>(&op)
                  .Case<arith::ConstantOp, memref::DimOp, affine::AffineApplyOp,
                        memref::AllocOp, plan::ConstantOp, plan::ViewOp,
                        plan::RequireOp, plan::DispatchOp>(
                      [&](auto typed) { return add(typed); })
                  .Default([](Operation *other) -> LogicalResult {
                    return other->emitOpError("cannot be part of a plan");
                  })))
        return failure();

    auto writeTypes = [&](ValueRange values, bool areResults = false) {
      std::vector<Offset<format::Tensor>> types;
      for (Value value : values) {
        std::vector<uint32_t> inPlace;
        if (auto inputs = areResults
                              ? function.getResultAttrOfType<DenseI32ArrayAttr>(
                                    types.size(), plan::kInPlaceAttrName)
                              : nullptr)
          llvm::append_range(inPlace, inputs.asArrayRef());
        auto argument = dyn_cast<BlockArgument>(value);
        std::vector<uint32_t> image = getImageExtents(value);
        types.push_back(format::CreateTensorDirect(
            out, getRuntimeType(value.getType()).dtype, &shapes[value],
            &inPlace,
            argument &&
                function.getArgAttr(argument.getArgNumber(), kWeightAttrName),
            image.empty() ? nullptr : &image));
      }
      return types;
    };
    auto inputTypes = writeTypes(function.getArguments());
    auto outputTypes =
        writeTypes(function.front().back().getOperands(), /*areResults=*/true);
    auto temporaryTypes = writeTypes(temporaries);
    return format::CreateFunctionDirect(
        out, function.getSymName().str().c_str(), &table.steps, &guards,
        &inputTypes, &outputTypes, &temporaryTypes, &constants, &dispatches);
  }

private:
  LogicalResult numberBuffers() {
    auto number = [&](Value memref) {
      return buffers.try_emplace(memref, buffers.size()).second;
    };
    for (BlockArgument input : function.getArguments()) {
      number(input);
      if (input.getType().isIndex()) {
        sizes[input] = table.get(SizeOp::InputValue, input.getArgNumber());
        continue;
      }
      setShape(input, [&](int64_t axis) {
        return table.get(SizeOp::InputDim, input.getArgNumber(), axis);
      });
    }
    Operation &terminator = function.front().back();
    for (Value output : terminator.getOperands()) {
      while (auto view = output.getDefiningOp<plan::ViewOp>())
        output = view.getSource();
      if (!output.getDefiningOp<memref::AllocOp>() || !number(output))
        return terminator.emitOpError("must return distinct allocated buffers");
    }
    for (Value memref : function.getOps<memref::AllocOp>())
      if (number(memref))
        temporaries.push_back(memref);
    for (Value memref : function.getOps<plan::ConstantOp>())
      number(memref);
    return success();
  }

  void setShape(Value memref, function_ref<uint32_t(int64_t)> getDynamicSize) {
    auto type = cast<ShapedType>(memref.getType());
    std::vector<uint32_t> &shape = shapes[memref];
    for (int64_t axis : llvm::seq(type.getRank()))
      shape.push_back(type.isDynamicDim(axis)
                          ? getDynamicSize(axis)
                          : table.get(SizeOp::Constant, type.getDimSize(axis)));
  }

  /// Empty unless it is an image.
  std::vector<uint32_t> getImageExtents(Value memref) {
    ImageAttr image = getImage(memref.getType());
    if (!image)
      return {};
    std::vector<uint32_t> extents(4, table.get(SizeOp::Constant, 1));
    for (auto [axis, size] : llvm::enumerate(shapes[memref])) {
      uint32_t &extent = extents[image.getCoordinate(axis)];
      extent = table.get(SizeOp::Mul, extent, size);
    }
    extents.pop_back();
    return extents;
  }

  std::vector<uint32_t> getSizes(ValueRange values) {
    std::vector<uint32_t> numbers;
    for (Value value : values)
      numbers.push_back(sizes[value]);
    return numbers;
  }

  LogicalResult add(arith::ConstantOp op) {
    if (std::optional<int64_t> size = getConstantIntValue(op.getValue()))
      sizes[op] = table.get(SizeOp::Constant, *size);
    return success();
  }

  LogicalResult add(memref::DimOp op) {
    const std::vector<uint32_t> &shape = shapes[op.getSource()];
    auto axis = static_cast<uint64_t>(op.getConstantIndex().value_or(-1));
    if (axis >= shape.size())
      return op.emitOpError("must name one of the buffer's dimensions");
    sizes[op] = shape[axis];
    return success();
  }

  LogicalResult add(affine::AffineApplyOp op) {
    uint32_t size =
        table.get(op.getMap().getResult(0), getSizes(op.getOperands()),
                  op.getMap().getNumDims());
    sizes[op] = size;
    return success();
  }

  void setSizes(TypedValue<MemRefType> memref, ValueRange dynamicSizes) {
    setShape(memref, [&](int64_t axis) {
      return sizes[dynamicSizes[memref.getType().getDynamicDimIndex(axis)]];
    });
  }

  LogicalResult add(memref::AllocOp op) {
    setSizes(op.getResult(), op.getDynamicSizes());
    return success();
  }

  LogicalResult add(plan::ViewOp op) {
    buffers[op] = buffers.lookup(op.getSource());
    setSizes(op.getResult(), op.getSizes());
    return success();
  }

  LogicalResult add(plan::ConstantOp op) {
    auto value = dyn_cast<DenseElementsAttr>(op.getValue());
    if (!value)
      return op.emitOpError("must have dense elements");
    auto [entry, isNew] = file.constants.try_emplace(value);
    if (isNew) {
      std::string &data = file.constantData;
      size_t offset = llvm::alignTo(data.size(), format::kAlignment);
      data.resize(offset);
      data += getBytes(value);
      entry->second = {offset, data.size() - offset};
    }
    constants.push_back(entry->second);
    setShape(op, nullptr);
    return success();
  }

  LogicalResult add(plan::RequireOp op) {
    guards.push_back(format::CreateGuardDirect(
        out, sizes[op.getSize()], sizes[op.getExpected()],
        op.getMessage().str().c_str(), op.getAtMost()));
    return success();
  }

  Offset<format::Variant> writeVariant(plan::VariantOp variant,
                                       ArrayRef<uint32_t> operands) {
    std::vector<uint32_t> conditions;
    if (std::optional<IntegerSet> when = variant.getWhen()) {
      for (auto [expr, isEquality] :
           llvm::zip_equal(when->getConstraints(), when->getEqFlags())) {
        conditions.push_back(table.get(expr, operands));
        if (isEquality)
          conditions.push_back(table.get(-expr, operands));
      }
    }
    return format::CreateVariantDirect(
        out, &conditions, file.kernelNumbers[variant],
        table.get(variant.getTasksAttr().getValue().getResult(0), operands));
  }

  LogicalResult add(plan::DispatchOp op) {
    std::vector<uint32_t> bufferNumbers, sizeNumbers = getSizes(op.getSizes());
    for (Value memref : llvm::concat<Value>(op.getInputs(), op.getOutputs()))
      bufferNumbers.push_back(buffers[memref]);
    std::vector<Offset<format::Variant>> variants;
    auto kernel = file.symbols.lookupNearestSymbolFrom<plan::KernelOp>(
        op, op.getKernelAttr());
    for (plan::VariantOp variant : kernel.getOps<plan::VariantOp>())
      variants.push_back(writeVariant(variant, sizeNumbers));
    std::vector<uint32_t> productSizes;
    if (std::optional<AffineMap> loops = kernel.getProductSizes())
      for (AffineExpr size : loops->getResults())
        productSizes.push_back(table.get(size, sizeNumbers));
    // In the order of plan::Stage.
    constexpr std::array kStages = {format::Stage::Load, format::Stage::Bind,
                                    format::Stage::Call};
    dispatches.push_back(format::CreateDispatchDirect(
        out, &bufferNumbers, &sizeNumbers, &variants, &productSizes,
        kStages[static_cast<size_t>(op.getStage())]));
    return success();
  }

  func::FuncOp function;
  FileBuilder &file;
  flatbuffers::FlatBufferBuilder &out;
  SizeTable table;
  DenseMap<Value, uint32_t> sizes, buffers;
  DenseMap<Value, std::vector<uint32_t>> shapes;
  SmallVector<Value> temporaries;
  std::vector<format::Constant> constants;
  std::vector<Offset<format::Guard>> guards;
  std::vector<Offset<format::Dispatch>> dispatches;
};

} // namespace

FailureOr<Offset<format::Function>> smalti::writeFunction(func::FuncOp function,
                                                          FileBuilder &file) {
  return FunctionWriter(function, file).write();
}

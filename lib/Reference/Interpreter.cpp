#include "Frame.h"
#include "smalti/Dialect/Plan/IR/Plan.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace smalti;
using namespace smalti::reference;

Shape Frame::getSizes(ArrayRef<OpFoldResult> mixed) const {
  return llvm::map_to_vector(mixed, [&](OpFoldResult size) {
    auto value = dyn_cast<Value>(size);
    return value ? sizes.lookup(value)
                 : cast<IntegerAttr>(cast<Attribute>(size)).getInt();
  });
}

LogicalResult reference::expectShape(Operation *op, StringRef role,
                                     const Tensor &tensor, IndexRef shape) {
  if (tensor.getShape() == shape)
    return success();
  return emitError(op->getLoc()) << "the inputs do not fit together: " << role
                                 << " is " << formatShape(tensor.getShape())
                                 << ", but must be " << formatShape(shape);
}

LogicalResult reference::expectHeld(Operation *op, Value operand,
                                    const Frame &frame, IndexRef shape) {
  auto type = cast<RankedTensorType>(operand.getType());
  Shape held(shape);
  for (auto [dim, size] : llvm::enumerate(held))
    if (isa<BlockArgument>(operand) && type.isDynamicDim(dim))
      size = llvm::alignTo(size, getLayout(type).getPadMultiple(dim));
  return expectShape(op, "an input", frame.get(operand), held);
}

FailureOr<Shape> reference::broadcastShapes(Operation *op, const Frame &frame,
                                            ValueRange operands,
                                            size_t skipped) {
  Shape fastestFirst;
  for (Value operand : operands) {
    IndexRef declared =
        cast<ShapedType>(operand.getType()).getShape().drop_back(skipped);
    IndexRef actual = frame.get(operand).getShape().drop_back(skipped);
    fastestFirst.resize(std::max(fastestFirst.size(), actual.size()), -1);
    for (auto [size, own, given] :
         llvm::zip(fastestFirst, reverse(declared), reverse(actual))) {
      if (own != 1 && size != -1 && size != given)
        return emitError(op->getLoc())
               << "the inputs do not fit together: sizes " << size << " and "
               << given << " do not broadcast";
      if (own != 1)
        size = given;
    }
  }
  llvm::replace(fastestFirst, int64_t{-1}, int64_t{1});
  return Shape(reverse(fastestFirst));
}

static Tensor getConstant(DenseElementsAttr value) {
  Tensor tensor(value.getElementType(), value.getType().getShape());
  for (auto [element, bits] :
       llvm::zip_equal(tensor.getElements(),
                       value
                           .bitcast(IntegerType::get(
                               value.getContext(),
                               value.getType().getElementTypeBitWidth()))
                           .getValues<APInt>()))
    element.bits = bits.getZExtValue();
  return tensor;
}

static LogicalResult step(Operation *op, Frame &frame) {
  for (Value operand : op->getOperands())
    if (int64_t size = frame.sizes.lookup(operand);
        size < 0 && isa<SmaltiDialect>(op->getDialect()) && !isa<SliceOp>(op))
      return emitError(op->getLoc()) << "a size is negative: " << size;
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case<MatmulOp, Mmt4dOp, PackOp, UnpackOp, ReorderOp, QuantizeOp,
            DequantizeOp, DynamicQuantizeOp, BinaryOp, UnaryOp, SizedOp,
            ReshapeOp, SliceOp, GatherOp, IotaOp, ConcatOp, MapOp,
            ContractionOp>([&](auto typed) -> LogicalResult {
        FailureOr<Tensor> result = run(typed, frame);
        if (failed(result))
          return failure();
        if (failed(verifyCompatibleShape(
                result->getShape(), typed.getResult().getType().getShape())))
          return expectShape(op, "the result", *result,
                             typed.getResult().getType().getShape());
        frame.tensors[typed.getResult()] = std::move(*result);
        return success();
      })
      .Case([&](plan::RequireOp require) -> LogicalResult {
        int64_t size = frame.sizes[require.getSize()],
                expected = frame.sizes[require.getExpected()];
        if (size == expected || (require.getAtMost() && size < expected))
          return success();
        return emitError(op->getLoc())
               << "the inputs do not fit together: " << require.getMessage()
               << " is " << size << ", but must be "
               << (require.getAtMost() ? "at most " : "") << expected;
      })
      .Case([](QuantizationOp) { return success(); })
      .Case([&](arith::ConstantOp constant) {
        if (auto dense = dyn_cast<DenseElementsAttr>(constant.getValue()))
          frame.tensors[constant] = getConstant(dense);
        else
          frame.sizes[constant] =
              getConstantIntValue(constant.getValue()).value_or(0);
        return success();
      })
      .Case([&](tensor::DimOp dim) -> LogicalResult {
        IndexRef shape = frame.get(dim.getSource()).getShape();
        auto axis = static_cast<uint64_t>(frame.sizes[dim.getIndex()]);
        if (axis >= shape.size())
          return dim.emitOpError("must name one of the tensor's dimensions");
        frame.sizes[dim] = shape[axis];
        return success();
      })
      .Case([&](affine::AffineApplyOp apply) -> LogicalResult {
        Shape operands = frame.getSizes(getAsOpFoldResult(apply.getOperands()));
        SmallVector<Attribute> results;
        if (failed(apply.getMap().constantFold(
                Builder(op).getIndexArrayAttr(operands).getValue(), results)))
          return apply.emitOpError("has no value for these sizes");
        frame.sizes[apply] = cast<IntegerAttr>(results[0]).getInt();
        return success();
      })
      .Default([](Operation *other) -> LogicalResult {
        return emitError(other->getLoc())
               << "the reference cannot run '" << other->getName() << "'";
      });
}

/// Until smalti.sized says more, a run-time size is a whole number of blocks.
static Shape getLogicalShape(RankedTensorType type, IndexRef physical) {
  Shape shape(type.getShape());
  Layout layout = getLayout(type);
  for (auto [factor, extent] : llvm::zip_equal(layout.getFactors(), physical))
    if (factor.isOuter() && type.isDynamicDim(factor.dim))
      shape[factor.dim] = extent * factor.divisor;
  return shape;
}

FailureOr<std::vector<Tensor>>
reference::interpret(func::FuncOp function, std::vector<Tensor> arguments) {
  Frame frame;
  for (auto [value, array] :
       llvm::zip_equal(function.getArguments(), arguments)) {
    if (value.getType().isIndex()) {
      frame.sizes[value] = static_cast<int64_t>(array[{}].bits);
      continue;
    }
    auto type = cast<RankedTensorType>(value.getType());
    frame.tensors[value] =
        type.getEncoding()
            ? array.unpack(getLayout(type),
                           getLogicalShape(type, array.getShape()))
            : std::move(array);
  }
  for (Operation &op : function.front().without_terminator())
    if (failed(step(&op, frame)))
      return failure();

  std::vector<Tensor> results;
  for (Value value : function.front().back().getOperands()) {
    auto type = cast<RankedTensorType>(value.getType());
    results.push_back(type.getEncoding()
                          ? frame.get(value).pack(getLayout(type))
                          : frame.get(value));
  }
  return results;
}

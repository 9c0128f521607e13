#include "Raising.h"
#include "smalti/Dialect/Smalti/IR/Quantization.h"

#include "mlir/Dialect/Quant/IR/Quant.h"

using namespace smalti;

namespace {
/// A quantized type's parameters, as smalti.quantization takes them.
struct Parameters {
  SmallVector<int64_t> shape, blocks;
  SmallVector<double> scales;
  SmallVector<int64_t> zeroPoints;
};
} // namespace

Type smalti::getStorageType(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  auto quantized = tensor
                       ? dyn_cast<quant::QuantizedType>(tensor.getElementType())
                       : nullptr;
  if (!quantized || !quantized.getStorageType().isInteger())
    return type;
  return tensor.clone(IntegerType::get(
      type.getContext(), quantized.getStorageTypeIntegralWidth(),
      quantized.isSigned() ? IntegerType::Signless : IntegerType::Unsigned));
}

static std::optional<Parameters> getParameters(quant::QuantizedType type,
                                               int64_t rank) {
  Parameters parameters;
  if (auto whole = dyn_cast<quant::UniformQuantizedType>(type)) {
    parameters.scales = {whole.getScale()};
    parameters.zeroPoints = {whole.getZeroPoint()};
    return parameters;
  }
  parameters.blocks.resize(rank);
  if (auto axial = dyn_cast<quant::UniformQuantizedPerAxisType>(type)) {
    parameters.blocks[axial.getQuantizedDimension()] = 1;
    parameters.shape = {static_cast<int64_t>(axial.getScales().size())};
    llvm::append_range(parameters.scales, axial.getScales());
    llvm::append_range(parameters.zeroPoints, axial.getZeroPoints());
    return parameters;
  }
  auto blocked = dyn_cast<quant::UniformQuantizedSubChannelType>(type);
  if (!blocked)
    return std::nullopt;
  for (auto [dim, size] : blocked.getBlockSizeInfo())
    parameters.blocks[dim] = size;
  llvm::append_range(parameters.shape,
                     blocked.getScales().getType().getShape());
  for (const APFloat &scale : blocked.getScales().getValues<APFloat>())
    parameters.scales.push_back(scale.convertToDouble());
  for (const APInt &zero : blocked.getZeroPoints().getValues<APInt>())
    parameters.zeroPoints.push_back(
        blocked.isSigned() ? zero.getSExtValue()
                           : static_cast<int64_t>(zero.getZExtValue()));
  return parameters;
}

static QuantizationOp describe(ImplicitLocOpBuilder &builder,
                               const Parameters &parameters, Type expressed,
                               Type stored) {
  auto makeConstant = [&](Type element, ArrayRef<Attribute> values) -> Value {
    return arith::ConstantOp::create(
        builder, DenseElementsAttr::get(
                     RankedTensorType::get(parameters.shape, element), values));
  };
  Value scale = makeConstant(
      expressed, llvm::map_to_vector(parameters.scales, [&](double value) {
        return Attribute(builder.getFloatAttr(expressed, value));
      }));
  int64_t least = 0, greatest = 0;
  for (int64_t zero : parameters.zeroPoints) {
    least = std::min(least, zero);
    greatest = std::max(greatest, zero);
  }
  if (least < getIntegerRange(stored).first ||
      greatest > getIntegerRange(stored).second)
    stored = builder.getI32Type();
  Value zeroPoint;
  if (least != 0 || greatest != 0)
    zeroPoint = makeConstant(
        stored, llvm::map_to_vector(parameters.zeroPoints, [&](int64_t value) {
          return Attribute(builder.getIntegerAttr(stored, value));
        }));
  DenseI64ArrayAttr blocks =
      parameters.blocks.empty()
          ? nullptr
          : builder.getDenseI64ArrayAttr(parameters.blocks);
  return QuantizationOp::create(builder, builder.getType<QuantizationType>(),
                                scale, zeroPoint, blocks,
                                zeroPoint ? blocks : nullptr);
}

Raised smalti::raiseQuantCast(ImplicitLocOpBuilder &builder, Operation *op,
                              quant::QuantizedType type) {
  Value source = op->getOperand(0);
  auto from = dyn_cast<RankedTensorType>(source.getType());
  auto to = dyn_cast<RankedTensorType>(op->getResultTypes()[0]);
  if (!from || !to || !type.getStorageType().isInteger())
    return refuse(op) << "it must work on tensors that integers store";
  if (isa<quant::StorageCastOp>(op))
    return only(retype(builder, source, to));

  std::optional<Parameters> parameters = getParameters(type, from.getRank());
  if (!parameters)
    return refuse(op) << "its quantized type must be a '!quant.uniform'";
  bool quantizes = isa<quant::QuantizeCastOp>(op);
  Type stored = (quantizes ? to : from).getElementType();
  QuantizationOp quantization =
      describe(builder, *parameters, type.getExpressedType(), stored);
  if (failed(quantization.verify()))
    return failure();
  if (!quantizes) {
    auto raised = DequantizeOp::create(builder, to, source, quantization);
    return only(succeeded(raised.verify()) ? raised.getResult() : Value());
  }
  std::pair range(type.getStorageTypeMin(), type.getStorageTypeMax());
  auto raised = QuantizeOp::create(
      builder, to, source, quantization, Convention::Onnx,
      range == getIntegerRange(stored)
          ? nullptr
          : builder.getI64ArrayAttr({range.first, range.second}),
      /*overflow=*/false);
  return only(succeeded(raised.verify()) ? raised.getResult() : Value());
}

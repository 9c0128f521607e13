// The elementwise ops, on doubles. A double holds every value of every type
// that they convert, and `fl` makes each rounding to f32 explicit.

#include "Frame.h"
#include "smalti/Dialect/Smalti/IR/Quantization.h"
#include "smalti/Support/FloatFormat.h"

#include <cfloat>

using namespace smalti;
using namespace smalti::reference;

static double fl(double value) { return static_cast<float>(value); }

uint32_t reference::getRandomBits(uint64_t seed, uint64_t index) {
  using llvm::Hi_32, llvm::Lo_32;
  std::array<uint32_t, 4> words = {Lo_32(index / 4), Hi_32(index / 4), 0, 0};
  uint32_t key0 = Lo_32(seed), key1 = Hi_32(seed);
  for (int round = 0; round < 10;
       ++round, key0 += 0x9E3779B9, key1 += 0xBB67AE85) {
    uint64_t first = uint64_t{0xD2511F53} * words[0],
             second = uint64_t{0xCD9E8D57} * words[2];
    words = {Hi_32(second) ^ words[1] ^ key0, Lo_32(second),
             Hi_32(first) ^ words[3] ^ key1, Lo_32(first)};
  }
  return words[index % 4];
}

namespace {

/// One element's parameters.
struct Parameters {
  std::optional<double> scale, zeroPoint;
};

/// A tensor's scale and zero point, checked against its run-time shape.
class ParameterTensors {
public:
  LogicalResult bind(Operation *op, const Frame &frame, const Quantized &value,
                     IndexRef shape) {
    for (auto [parameter, bound] :
         {std::pair(value.scale, &scale), {value.zeroPoint, &zeroPoint}}) {
      if (!parameter)
        continue;
      bound->emplace(&frame.get(parameter.tensor),
                     *parameter.getLayout(shape.size()));
      if (failed(expectShape(op, "a parameter", *(*bound)->first,
                             (*bound)->second.getPhysicalShape(shape))))
        return failure();
    }
    return success();
  }

  /// `index` may be that of a result to which the tensor is broadcast.
  Parameters operator[](IndexRef index) const {
    auto get = [&](const Bound &bound) -> std::optional<double> {
      if (!bound)
        return std::nullopt;
      const auto &[tensor, layout] = *bound;
      return toDouble(
          (*tensor)[locate(layout, index.take_back(layout.getRank()))].bits,
          tensor->getElementType());
    };
    return {get(scale), get(zeroPoint)};
  }

private:
  using Bound = std::optional<std::pair<const Tensor *, Layout>>;
  Bound scale, zeroPoint;
};

} // namespace

static double dequantize(uint64_t bits, Type type, Parameters parameters) {
  double x = toDouble(bits, type), zero = parameters.zeroPoint.value_or(0);
  double difference = type.isInteger() ? fl(x - zero) : fl(fl(x) - fl(zero));
  return fl(difference * parameters.scale.value_or(1));
}

/// Away from zero if `random` / 2^32 is below the fraction of a step there.
static double roundAtRandom(double value, Type type, uint32_t random) {
  if (!std::isfinite(value) || value == 0)
    return value;
  FloatFormat format(type);
  double step = std::max(std::ldexp(1.0, std::ilogb(value) - format.mantissa),
                         format.getSubnormalStep());
  double steps = std::floor(std::abs(value) / step);
  bool goesUp =
      random < std::floor(((std::abs(value) / step) - steps) * 0x1p32);
  return std::copysign((steps + goesUp) * step, value);
}

/// For an integer, `sat(rne(value) + offset)`.
static uint64_t roundTo(Type type, double value, double offset,
                        const Rounding &rounding,
                        std::optional<uint32_t> random) {
  if (type.isInteger()) {
    auto [least, greatest] = rounding.getRange(type);
    double sum = (std::isnan(value) ? 0 : std::nearbyint(value)) + offset;
    return fromDouble(std::clamp<double>(sum, least, greatest), type);
  }
  FloatFormat format(type);
  if (std::isnan(value) && !format.hasNaN)
    value = 0;
  if (rounding.saturates(type) && !std::isnan(value))
    value = std::clamp(value, -format.largest, format.largest);
  return fromDouble(random ? roundAtRandom(value, type, *random) : value, type);
}

static uint64_t quantize(double x, Type type, Parameters parameters,
                         const Rounding &rounding,
                         std::optional<uint32_t> random = std::nullopt) {
  double scale = parameters.scale.value_or(1),
         zero = parameters.zeroPoint.value_or(0);
  x = rounding.convention == Convention::Torch ? fl(x * fl(1 / scale))
                                               : fl(x / scale);
  if (!parameters.zeroPoint ||
      (type.isInteger() && rounding.convention != Convention::OneDnn))
    return roundTo(type, x, zero, rounding, random);
  if (type.isInteger() && std::isnan(x))
    x = 0;
  return roundTo(type, fl(x + fl(zero)), 0, rounding, random);
}

static FailureOr<Tensor> reorder(Operation *op, const Reordering &reordering,
                                 const Frame &frame) {
  const Tensor &source = frame.get(reordering.source.tensor);
  if (reordering.copiesBits())
    return source;
  IndexRef shape = source.getShape();
  const Tensor *sum =
      reordering.sum.tensor ? &frame.get(reordering.sum.tensor) : nullptr;
  ParameterTensors from, to, sumFrom;
  if (failed(from.bind(op, frame, reordering.source, shape)) ||
      failed(to.bind(op, frame, reordering.result, shape)) ||
      failed(sumFrom.bind(op, frame, reordering.sum, shape)) ||
      (sum && failed(expectShape(op, "the sum", *sum, shape))))
    return failure();

  Type sourceType = source.getElementType(),
       type = reordering.result.getType().getElementType();
  Tensor result(type, shape);
  uint64_t number = 0;
  forEachIndex(shape, [&](IndexRef index) {
    std::optional<uint32_t> random;
    if (reordering.seed)
      random = getRandomBits(frame.get(reordering.seed)[{}].bits, number++);
    auto compute = [&](ArrayRef<uint64_t> bits) {
      if (reordering.isConversion())
        return roundTo(type, toDouble(bits[0], sourceType), 0,
                       reordering.rounding, random);
      double value = dequantize(bits[0], sourceType, from[index]);
      if (sum)
        value = fl(value + dequantize(bits[1], type, sumFrom[index]));
      return quantize(value, type, to[index], reordering.rounding, random);
    };
    result[index] =
        evaluate(compute, {source[index], sum ? (*sum)[index] : Element()},
                 {sourceType, type}, type);
  });
  return result;
}

FailureOr<Tensor> reference::run(ReorderOp op, const Frame &frame) {
  return reorder(op, Reordering(op), frame);
}

FailureOr<Tensor> reference::run(QuantizeOp op, const Frame &frame) {
  return reorder(op, Reordering(op), frame);
}

FailureOr<Tensor> reference::run(DequantizeOp op, const Frame &frame) {
  return reorder(op, Reordering(op), frame);
}

static double combine(BinaryKind kind, double a, double b) {
  if (std::isnan(a) || std::isnan(b))
    return NAN;
  switch (kind) {
  case BinaryKind::Add:
    return fl(a + b);
  case BinaryKind::Sub:
    return fl(a - b);
  case BinaryKind::Mul:
    return fl(a * b);
  case BinaryKind::Div:
    return fl(a / b);
  case BinaryKind::Min:
    return std::min(a, b);
  case BinaryKind::Max:
    return std::max(a, b);
  }
  llvm_unreachable("every kind is handled");
}

FailureOr<Tensor> reference::run(BinaryOp op, const Frame &frame) {
  const Tensor &lhs = frame.get(op.getLhs()), &rhs = frame.get(op.getRhs());
  FailureOr<Shape> shape =
      broadcastShapes(op, frame, {op.getLhs(), op.getRhs()});
  ParameterTensors lhsFrom, rhsFrom, to;
  if (failed(shape) ||
      failed(lhsFrom.bind(op, frame, {op.getLhs(), op.getLhsFrom()},
                          lhs.getShape())) ||
      failed(rhsFrom.bind(op, frame, {op.getRhs(), op.getRhsFrom()},
                          rhs.getShape())) ||
      failed(to.bind(op, frame, {op, op.getTo()}, *shape)))
    return failure();
  auto get = [](FloatAttr attr, double absent) {
    return attr ? attr.getValueAsDouble() : absent;
  };
  double alpha = get(op.getAlphaAttr(), 1);
  double least = get(op.getAtLeastAttr(), -INFINITY),
         greatest = get(op.getAtMostAttr(), INFINITY);

  Type type = op.getType().getElementType();
  Tensor result(type, *shape);
  forEachIndex(*shape, [&](IndexRef index) {
    auto compute = [&](ArrayRef<uint64_t> bits) {
      double a = dequantize(bits[0], lhs.getElementType(), lhsFrom[index]);
      double b = dequantize(bits[1], rhs.getElementType(), rhsFrom[index]);
      double value =
          std::clamp(combine(op.getKind(), a, fl(alpha * b)), least, greatest);
      return quantize(value, type, to[index], Rounding::of(op));
    };
    result[index] =
        evaluate(compute, {lhs[index], rhs[index]},
                 {lhs.getElementType(), rhs.getElementType()}, type);
  });
  return result;
}

FailureOr<Tensor> reference::run(SizedOp op, const Frame &frame) {
  Shape shape = frame.getSizes(
      getMixedValues(op.getType().getShape(), op.getSizes(), op.getContext()));
  if (failed(expectHeld(op, op.getSource(), frame, shape)))
    return failure();
  Tensor result(op.getType().getElementType(), shape);
  forEachIndex(shape, [&](IndexRef index) {
    result[index] = frame.get(op.getSource())[index];
  });
  return result;
}

static uint64_t chooseScale(double extent, double steps, Type type) {
  double scale = fl(std::min<double>(extent, FLT_MAX) / steps);
  if (isa<Float8E8M0FNUType>(type))
    return fromDouble(
        scale < FLT_MIN
            ? 1
            : std::min(std::exp2(std::ceil(std::log2(scale))), 0x1p127),
        type);
  FloatFormat format(type);
  bool vanishes = scale < std::max<double>(format.getSubnormalStep(), FLT_MIN);
  return fromDouble(vanishes ? 1 : std::min(scale, format.largest), type);
}

FailureOr<Tensor> reference::run(DynamicQuantizeOp op, Frame &frame) {
  Reordering reordering(op);
  const Tensor &source = frame.get(op.getSource());
  Layout blocks = *reordering.result.scale.getLayout(source.getShape().size());
  Shape shape = blocks.getPhysicalShape(source.getShape());
  // How far each block reaches above and below zero.
  std::vector<std::pair<double, double>> reaches(llvm::product_of(shape));
  forEachIndex(source.getShape(), [&](IndexRef index) {
    auto &[above, below] = reaches[blocks.getOffset(source.getShape(), index)];
    double value = toDouble(source[index].bits, source.getElementType());
    above = std::max(above, value);
    below = std::max(below, -value);
  });

  Type type = op.getResult().getType().getElementType(),
       scaleType = op.getScale().getType().getElementType();
  auto [least, greatest] =
      type.isInteger()
          ? std::pair<double, double>(reordering.rounding.getRange(type))
          : std::pair(0.0, FloatFormat(type).largest);
  Tensor scales(scaleType, shape), zeroPoints(type, shape);
  for (auto [reach, scale, zero] : llvm::zip_equal(
           reaches, scales.getElements(), zeroPoints.getElements())) {
    auto [above, below] = reach;
    scale.bits =
        op.getZeroPoint()
            ? chooseScale(fl(above + below), greatest - least, scaleType)
            : chooseScale(std::max(above, below), greatest, scaleType);
    zero.bits =
        quantize(fl(fl(below / toDouble(scale.bits, scaleType)) + least), type,
                 {}, reordering.rounding);
  }
  frame.tensors[op.getScale()] = std::move(scales);
  if (op.getZeroPoint())
    frame.tensors[op.getZeroPoint()] = std::move(zeroPoints);
  return reorder(op, reordering, frame);
}

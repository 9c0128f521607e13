#include "Quantizing.h"
#include "smalti/Support/FloatFormat.h"

#include <cfloat>
#include <numbers>

using namespace smalti;
using namespace smalti::reference;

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
    Parameters a = from[index], b = sumFrom[index], c = to[index];
    auto compute = [&](ArrayRef<uint64_t> bits) {
      if (reordering.isConversion())
        return roundTo(type, toDouble(bits[0], sourceType), 0,
                       reordering.rounding, random);
      double value = dequantize(bits[0], sourceType, a);
      if (sum)
        value = fl(value + dequantize(bits[1], type, b));
      return quantize(value, type, c, reordering.rounding, random);
    };
    result[index] = vary(
        [&] {
          return evaluate(compute,
                          {source[index], sum ? (*sum)[index] : Element()},
                          {sourceType, type}, type);
        },
        {&a, &b, &c}, type);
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
    Parameters left = lhsFrom[index], right = rhsFrom[index], own = to[index];
    auto compute = [&](ArrayRef<uint64_t> bits) {
      double a = dequantize(bits[0], lhs.getElementType(), left);
      double b = dequantize(bits[1], rhs.getElementType(), right);
      double value =
          std::clamp(combine(op.getKind(), a, fl(alpha * b)), least, greatest);
      return quantize(value, type, own, Rounding::of(op));
    };
    result[index] = vary(
        [&] {
          return evaluate(compute, {lhs[index], rhs[index]},
                          {lhs.getElementType(), rhs.getElementType()}, type);
        },
        {&left, &right, &own}, type);
  });
  return result;
}

static double activate(UnaryKind kind, double x) {
  using std::numbers::pi, std::numbers::sqrt2;
  if (std::isinf(x) && x < 0)
    return 0;
  switch (kind) {
  case UnaryKind::Relu:
    return x < 0 ? 0 : x;
  case UnaryKind::Gelu:
    return x * std::erfc(-x / sqrt2) / 2;
  case UnaryKind::GeluTanh:
    return x *
           (1 + std::tanh(std::sqrt(2 / pi) * (x + (0.044715 * x * x * x)))) /
           2;
  case UnaryKind::Silu:
    return x / (1 + std::exp(-x));
  case UnaryKind::Sigmoid:
    return 1 / (1 + std::exp(-x));
  }
  llvm_unreachable("every kind is handled");
}

FailureOr<Tensor> reference::run(UnaryOp op, const Frame &frame) {
  const Tensor &source = frame.get(op.getSource());
  ParameterTensors from, to;
  if (failed(from.bind(op, frame, {op.getSource(), op.getFrom()},
                       source.getShape())) ||
      failed(to.bind(op, frame, {op, op.getTo()}, source.getShape())))
    return failure();
  Type type = op.getType().getElementType(),
       f32 = Float32Type::get(op.getContext());
  Tensor result(type, source.getShape());
  forEachIndex(source.getShape(), [&](IndexRef index) {
    Parameters given = from[index], own = to[index];
    auto getInput = [&](ArrayRef<uint64_t> bits) {
      return dequantize(bits[0], source.getElementType(), given);
    };
    auto getValue = [&](ArrayRef<uint64_t> bits) {
      return fromDouble(activate(op.getKind(), getInput(bits)), f32);
    };
    auto round = [&](ArrayRef<uint64_t> bits) {
      return quantize(toDouble(bits[0], f32), type, own, Rounding::of(op));
    };
    auto compute = [&] {
      Element value =
          evaluate(getValue, source[index], source.getElementType(), f32);
      if (op.getKind() == UnaryKind::Sigmoid)
        value.slack += kFunctionError;
      else if (op.getKind() != UnaryKind::Relu)
        value.slack += kFunctionError * std::abs(getInput(source[index].bits));
      return evaluate(round, value, f32, type);
    };
    result[index] = vary(compute, {&given, &own}, type);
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

FailureOr<Tensor> reference::run(ReshapeOp op, const Frame &frame) {
  const Tensor &source = frame.get(op.getSource());
  Shape shape = frame.getSizes(op.getMixedSizes());
  uint64_t count = 1;
  for (uint64_t size : shape)
    count = llvm::SaturatingMultiply(count, size);
  if (count != source.getElements().size())
    return emitError(op.getLoc())
           << "the inputs do not fit together: the number of elements is "
           << source.getElements().size() << ", but must be " << count;
  Tensor result(source.getElementType(), shape);
  llvm::copy(source.getElements(), result.getElements().begin());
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
  Type f64 = Float64Type::get(op.getContext());
  std::vector<std::array<Element, 2>> reaches(llvm::product_of(shape));
  forEachIndex(source.getShape(), [&](IndexRef index) {
    double value = toDouble(source[index].bits, source.getElementType());
    for (Element &reach : reaches[blocks.getOffset(source.getShape(), index)]) {
      reach = {fromDouble(std::max(toDouble(reach.bits, f64), value), f64),
               std::max(reach.slack, source[index].slack)};
      value = -value;
    }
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
    auto get = [&](uint64_t bits) {
      return std::max(toDouble(bits, f64), 0.0);
    };
    auto getScale = [&](ArrayRef<uint64_t> bits) {
      double above = get(bits[0]), below = get(bits[1]);
      return op.getZeroPoint()
                 ? chooseScale(fl(above + below), greatest - least, scaleType)
                 : chooseScale(std::max(above, below), greatest, scaleType);
    };
    auto getZeroPoint = [&](ArrayRef<uint64_t> bits) {
      return quantize(
          fl(fl(get(bits[1]) / toDouble(getScale(bits), scaleType)) + least),
          type, {}, reordering.rounding);
    };
    scale = evaluate(getScale, reach, {f64, f64}, scaleType);
    zero = evaluate(getZeroPoint, reach, {f64, f64}, type);
  }
  frame.tensors[op.getScale()] = std::move(scales);
  if (op.getZeroPoint())
    frame.tensors[op.getZeroPoint()] = std::move(zeroPoints);
  return reorder(op, reordering, frame);
}

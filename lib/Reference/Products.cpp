#include "Quantizing.h"
#include "smalti/Support/FloatFormat.h"

#include "llvm/Support/ThreadPool.h"

#include <cfloat>

using namespace smalti;
using namespace smalti::reference;

namespace {
/// One matrix of a batch, with the lengths of its rows or columns.
struct Matrix {
  Matrix(const Tensor &tensor, IndexRef batch, bool byRow) {
    IndexRef shape = tensor.getShape().take_back(2);
    lengths.resize(shape[!byRow]);
    slackLengths.resize(shape[!byRow]);
    Shape index(batch);
    index.append(2, 0);
    forEachIndex(shape, [&](IndexRef at) {
      llvm::copy(at, index.end() - 2);
      Element element = tensor[index];
      values.push_back(toDouble(element.bits, tensor.getElementType()));
      lengths[at[!byRow]] += values.back() * values.back();
      slackLengths[at[!byRow]] += element.slack * element.slack;
    });
    for (double &length : llvm::concat<double>(lengths, slackLengths))
      length = std::sqrt(length);
  }

  std::vector<double> values, lengths, slackLengths;
};
} // namespace

/// Doubles hold sums of 8-bit products exactly, and those of floats well enough
/// to judge f32 by.
static std::vector<double> sumProducts(const Matrix &lhs, const Matrix &rhs,
                                       int64_t rows, int64_t columns,
                                       int64_t depth) {
  constexpr int64_t kRowsAtOnce = 8;
  std::vector<double> sums(rows * columns);
  auto sumRows = [&](int64_t first) {
    for (int64_t k = 0; k < depth; ++k)
      for (int64_t m = first; m < std::min(rows, first + kRowsAtOnce); ++m) {
        double factor = lhs.values[(m * depth) + k];
        for (int64_t n = 0; n < columns; ++n)
          sums[(m * columns) + n] += factor * rhs.values[(k * columns) + n];
      }
  };
  constexpr int64_t kWorthThreads = 1 << 24;
  llvm::DefaultThreadPool threads;
  for (int64_t first = 0; first < rows; first += kRowsAtOnce) {
    if (std::ssize(sums) * depth < kWorthThreads)
      sumRows(first);
    else
      threads.async(sumRows, first);
  }
  threads.wait();
  return sums;
}

Tensor reference::multiply(const Tensor &lhs, const Tensor &rhs, IndexRef batch,
                           Type sum, bool mayUseHalves) {
  int64_t rows = lhs.getShape().end()[-2], depth = lhs.getShape().back();
  int64_t columns = rhs.getShape().back();
  Shape shape(batch);
  shape.append({rows, columns});
  Tensor result(sum, shape);
  // Rounding errors add up as a random walk does.
  double drift = (mayUseHalves ? 0x1p-9 : 4 * FLT_EPSILON) *
                 std::sqrt(std::max<int64_t>(depth, 1));
  // Past this a sum may overflow, by its order or by where its scales apply.
  double limit = mayUseHalves ? 0x1.fp15 : 0x1p100;
  auto getRoundingSlack = [&](double reach) {
    if (sum.isInteger())
      return 0.0;
    return reach > limit ? HUGE_VAL : drift * (reach + FLT_MIN);
  };

  Element *next = result.getElements().data();
  forEachIndex(batch, [&](IndexRef index) {
    Matrix a(lhs, index, /*byRow=*/true), b(rhs, index, /*byRow=*/false);
    std::vector<double> sums = sumProducts(a, b, rows, columns, depth);
    for (int64_t m = 0; m < rows; ++m) {
      for (int64_t n = 0; n < columns; ++n) {
        double left = a.slackLengths[m], right = b.slackLengths[n];
        double slack = getRoundingSlack(a.lengths[m] * b.lengths[n]) +
                       (left * b.lengths[n]) + ((a.lengths[m] + left) * right);
        *next++ = {fromDouble(sums[(m * columns) + n], sum),
                   std::isinf(left + right) ? HUGE_VAL : slack};
      }
    }
  });
  return result;
}

double reference::getRoundingError(double value, Type type) {
  FloatFormat format(type);
  return value == 0 ? 0
                    : std::max(std::ldexp(std::abs(value), -format.mantissa),
                               format.getSubnormalStep());
}

static Tensor transposeMatrices(const Tensor &tensor) {
  auto order = llvm::to_vector(llvm::seq<int64_t>(tensor.getShape().size()));
  std::swap(order.end()[-2], order.back());
  return tensor.pack(Layout::getBlocked(order, {}));
}

namespace {
/// One operand of a matmul.
struct Operand {
  /// The rows along M, or K, and the columns along K, or N. Exact sums are
  /// scaled afterwards; otherwise the scales are in here.
  Tensor values;
  ParameterTensors parameters;
  Side side;
  bool isTransposed;

  /// Those that go with an element of the result.
  Parameters getParameters(IndexRef result) const {
    Shape index(result);
    (side == Side::Lhs ? index.back() : index.end()[-2]) = 0;
    if (isTransposed)
      std::swap(index.end()[-2], index.back());
    return parameters[index];
  }
};
} // namespace

static FailureOr<Operand> readOperand(MatmulOp op, Side side,
                                      const Frame &frame) {
  Quantized quantized = op.getQuantized(side);
  const Tensor &stored = frame.get(quantized.tensor);
  Type type = stored.getElementType(), f64 = Float64Type::get(op.getContext());
  Type activations = op.getLhs().getType().getElementType();
  Operand operand{Tensor(f64, stored.getShape()),
                  {},
                  side,
                  side == Side::Lhs ? op.getTransposeLhs()
                                    : op.getTransposeRhs()};
  if (failed(operand.parameters.bind(op, frame, quantized, stored.getShape())))
    return failure();

  bool isExact = op.hasExactSums();
  auto depth = static_cast<double>(stored.getShape()[op.getDepthDim(side)]);
  forEachIndex(stored.getShape(), [&](IndexRef index) {
    auto [given, zero, scaleSlack, zeroSlack] = operand.parameters[index];
    double scale = isExact ? 1 : given.value_or(1);
    double value =
        (toDouble(stored[index].bits, type) - zero.value_or(0)) * scale;
    double steps = stored[index].slack + zeroSlack,
           slack = steps * std::abs(scale);
    if (!isExact && scaleSlack > 0)
      slack += (std::abs(value / scale) + steps) * scaleSlack;
    if (!isExact && quantized.hasParameters())
      slack += activations.isInteger() ? 4 * FLT_EPSILON * std::abs(value)
                                       : getRoundingError(value, activations);
    // A zero point may be taken off after the sum, which is the larger for it.
    if (!isExact && side == Side::Lhs && (zero || type.isUnsignedInteger()))
      slack += 8 * FLT_EPSILON * std::sqrt(depth) *
               (std::abs(zero.value_or(0)) + 128) * std::abs(scale);
    operand.values[index] = {fromDouble(value, f64), slack};
  });
  if (operand.isTransposed)
    operand.values = transposeMatrices(operand.values);

  return operand;
}

/// The result's element for a sum and a bias. `scale` is what the sum has yet
/// to be multiplied by.
static uint64_t finishSum(MatmulOp op, double sum, double bias, double scale,
                          Parameters to) {
  Type type = op.getType().getElementType(),
       i32 = IntegerType::get(op.getContext(), 32);
  bool hasFloatBias =
      op.getUsedBias() && !op.getBias().getType().getElementType().isInteger();
  if (op.getUsedBias() && !hasFloatBias)
    sum = toDouble(fromDouble(sum + bias, i32), i32);
  if (type == i32)
    return fromDouble(sum, i32);
  if (op.hasExactSums() && type.isInteger() && !op.getAlpha() && !hasFloatBias)
    return quantize(fl(fl(sum) * fl(scale / to.scale.value_or(1))), type,
                    {std::nullopt, to.zeroPoint}, Rounding::of(op));

  auto get = [](FloatAttr attr) { return attr ? attr.getValueAsDouble() : 1; };
  double value = fl(fl(fl(sum) * scale) * get(op.getAlphaAttr()));
  if (hasFloatBias)
    value = fl(value + fl(bias * get(op.getBetaAttr())));
  return quantize(value, type, to, Rounding::of(op));
}

FailureOr<Tensor> reference::run(MatmulOp op, const Frame &frame) {
  FailureOr<Operand> lhs = readOperand(op, Side::Lhs, frame),
                     rhs = readOperand(op, Side::Rhs, frame);
  if (failed(lhs) || failed(rhs))
    return failure();
  Shape rhsShape(rhs->values.getShape());
  rhsShape.end()[-2] = lhs->values.getShape().back();
  FailureOr<Shape> batch =
      broadcastShapes(op, frame, {op.getLhs(), op.getRhs()}, /*skipped=*/2);
  if (failed(batch) ||
      failed(expectShape(op, "the rhs", rhs->values, rhsShape)))
    return failure();

  Builder builder(op);
  bool isExact = op.hasExactSums();
  Type sumType = isExact ? Type(builder.getI32Type()) : builder.getF32Type();
  Tensor sums = multiply(lhs->values, rhs->values, *batch, sumType,
                         op.getAccumulate().has_value());
  Tensor bias(sumType, {});
  if (op.getUsedBias()) {
    bias = frame.get(op.getBias());
    Shape shape(op.getBias().getType().getShape());
    for (auto [size, full] :
         llvm::zip(reverse(shape), reverse(sums.getShape())))
      size = size == 1 ? 1 : full;
    if (failed(expectShape(op, "the bias", bias, shape)))
      return failure();
  }
  ParameterTensors to;
  if (failed(to.bind(op, frame, {op, op.getTo()}, sums.getShape())))
    return failure();

  Tensor result(op.getType().getElementType(), sums.getShape());
  forEachIndex(sums.getShape(), [&](IndexRef index) {
    Parameters left = isExact ? lhs->getParameters(index) : Parameters(),
               right = isExact ? rhs->getParameters(index) : Parameters(),
               own = to[index];
    auto finish = [&](ArrayRef<uint64_t> bits) {
      return finishSum(op, toDouble(bits[0], sumType),
                       toDouble(bits[1], bias.getElementType()),
                       fl(left.scale.value_or(1) * right.scale.value_or(1)),
                       own);
    };
    result[index] = vary(
        [&] {
          return evaluate(finish, {sums[index], bias[index]},
                          {sumType, bias.getElementType()},
                          result.getElementType());
        },
        {&left, &right, &own}, result.getElementType());
  });
  return result;
}

FailureOr<Tensor> reference::run(Mmt4dOp op, const Frame &frame) {
  const Tensor &lhs = frame.get(op.getLhs()), &rhs = frame.get(op.getRhs());
  IndexRef a = lhs.getShape(), b = rhs.getShape();
  if (failed(expectShape(op, "the rhs", rhs, {b[0], a[1], b[2], a[3]})))
    return failure();

  int64_t m0 = a[2], n0 = b[2], k0 = a[3];
  int64_t m = a[0] * m0, n = b[0] * n0, k = a[1] * k0;
  Type type = op.getType().getElementType(),
       sumType = type.isInteger() ? type : Float32Type::get(op.getContext());
  Tensor sums =
      multiply(
          lhs.unpack(Layout::getBlocked({0, 1}, {{0, m0}, {1, k0}}), {m, k}),
          rhs.unpack(Layout::getBlocked({1, 0}, {{1, n0}, {0, k0}}), {k, n}),
          /*batch=*/{}, sumType)
          .pack(Layout::getBlocked({0, 1}, {{0, m0}, {1, n0}}));
  Tensor result =
      op.getAcc() ? frame.get(op.getAcc()) : Tensor(type, sums.getShape());
  if (failed(expectShape(op, "the accumulator", result, sums.getShape())))
    return failure();
  auto add = [&](ArrayRef<uint64_t> bits) {
    double sum = toDouble(bits[0], sumType) + toDouble(bits[1], type);
    return fromDouble(type.isInteger() ? sum : fl(sum), type);
  };
  for (auto [sum, element] :
       llvm::zip_equal(sums.getElements(), result.getElements()))
    element = evaluate(add, {sum, element}, {sumType, type}, type);
  return result;
}

FailureOr<Tensor> reference::run(PackOp op, const Frame &frame) {
  return frame.get(op.getSource())
      .pack(op.getLayout().getLayout(),
            {op.getPadding() ? getBits(op.getPaddingAttr()) : 0});
}

FailureOr<Tensor> reference::run(UnpackOp op, const Frame &frame) {
  Shape shape = frame.getSizes(
      getMixedValues(op.getType().getShape(), op.getSizes(), op.getContext()));
  Layout layout = op.getLayout().getLayout();
  const Tensor &packed = frame.get(op.getSource());
  if (failed(expectShape(op, "the packed tensor", packed,
                         layout.getPhysicalShape(shape))))
    return failure();
  return packed.unpack(layout, shape);
}

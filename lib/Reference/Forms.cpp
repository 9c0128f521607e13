#include "Frame.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

#include <cfloat>
#include <deque>

using namespace smalti;
using namespace smalti::reference;

Shape reference::locate(const Layout &layout, IndexRef index) {
  return llvm::map_to_vector(layout.getFactors(), [&](Layout::Factor factor) {
    int64_t digit =
        factor.dim == Layout::kNoDim ? 0 : index[factor.dim] / factor.divisor;
    return factor.isOuter() ? digit : digit % factor.block;
  });
}

double reference::measureChange(uint64_t from, uint64_t to, Type type) {
  double distance =
      from == to ? 0 : std::abs(toDouble(to, type) - toDouble(from, type));
  return std::isnan(distance) ? HUGE_VAL : std::max(distance, DBL_MIN);
}

Element
reference::evaluate(function_ref<uint64_t(ArrayRef<uint64_t>)> evaluator,
                    ArrayRef<Element> arguments, TypeRange types,
                    Type resultType) {
  auto exact =
      llvm::map_to_vector(arguments, [](Element at) { return at.bits; });
  Element result{evaluator(exact)};
  SmallVector<uint64_t> bits = exact;
  auto move = [&](size_t number, double sign) {
    Type type = types[number];
    double value =
        toDouble(exact[number], type) + (sign * arguments[number].slack);
    if (type.isInteger()) {
      unsigned width = type.getIntOrFloatBitWidth();
      value = type.isUnsignedInteger()
                  ? std::clamp<double>(value, 0, llvm::maxUIntN(width))
                  : std::clamp<double>(value, llvm::minIntN(width),
                                       llvm::maxIntN(width));
    }
    bits[number] = fromDouble(value, type);
  };
  auto getChange = [&] {
    return measureChange(result.bits, evaluator(bits), resultType);
  };

  // Each alone, and then all the ways that were worst together, for a product
  // of two zeros or a rounding that neither would tip.
  SmallVector<std::pair<size_t, double>> worst;
  for (auto [number, argument] : llvm::enumerate(arguments)) {
    if (argument.slack == 0)
      continue;
    if (std::isinf(argument.slack))
      return {result.bits, argument.slack};
    move(number, -1);
    double down = getChange();
    move(number, 1);
    double up = getChange();
    // A quotient or an absolute value turns at 0, between the ends.
    bool spansZero =
        std::abs(toDouble(exact[number], types[number])) < argument.slack;
    bits[number] = 0;
    result.slack += std::max({down, up, spansZero ? getChange() : 0});
    bits[number] = exact[number];
    worst.emplace_back(number, up < down ? -1 : 1);
  }
  constexpr size_t kMaxFlipped = 3;
  size_t corners =
      worst.size() < 2 ? 0 : size_t{1} << std::min(worst.size(), kMaxFlipped);
  for (size_t corner = 0; corner < corners; ++corner) {
    for (auto [place, way] : llvm::enumerate(worst))
      move(way.first,
           (corner >> (place % kMaxFlipped)) & 1 ? -way.second : way.second);
    result.slack = std::max(result.slack, getChange());
  }
  return result;
}

namespace {
/// A tensor, and how the loops index it.
using Input = std::pair<const Tensor *, Layout>;
} // namespace

static SmallVector<Input> getInputs(FormOp op, const Frame &frame,
                                    unsigned first, unsigned count) {
  return llvm::map_to_vector(llvm::seq(first, first + count),
                             [&](unsigned input) {
                               return Input(&frame.get(op.getInputs()[input]),
                                            op.getInputLayout(input));
                             });
}

/// `region` at each index within `sizes`, as a tensor of that shape. With
/// `isRandom`, the last input is a seed.
static FailureOr<Tensor> tabulate(Region &region, ArrayRef<Input> inputs,
                                  IndexRef sizes, Type type,
                                  bool isRandom = false) {
  FailureOr<ScalarEvaluator> evaluator = ScalarEvaluator::create(region);
  if (failed(evaluator))
    return failure();
  auto types = llvm::map_to_vector(
      inputs, [](const Input &input) { return input.first->getElementType(); });

  bool isPeriodic = llvm::any_of(
      region.getOps(), llvm::IsaPred<math::SinOp, math::CosOp, math::TanOp>);

  uint64_t number = 0;
  Tensor result(type, sizes);
  forEachIndex(sizes, [&](IndexRef index) {
    auto arguments = llvm::map_to_vector(inputs, [&](const Input &input) {
      return (*input.first)[locate(input.second, index)];
    });
    if (isRandom)
      arguments.back().bits = getRandomBits(arguments.back().bits, number++);
    result[index] = evaluate(*evaluator, arguments, types, type);
    // The peak of a wave may lie anywhere between the ends of the slack.
    for (int shrinks = isPeriodic ? 16 : 0; shrinks > 0; --shrinks) {
      for (Element &argument : arguments)
        argument.slack *= 0.8;
      result[index].slack =
          std::max(result[index].slack,
                   2 * evaluate(*evaluator, arguments, types, type).slack);
    }
    result[index].slack += evaluator->findEstimateSlack(
        llvm::map_to_vector(arguments, [](Element at) { return at.bits; }),
        type,
        llvm::all_of(arguments, [](Element at) { return at.slack == 0; }));
  });
  return result;
}

static FailureOr<Shape> getCheckedSizes(FormOp op, const Frame &frame) {
  Shape sizes = frame.getSizes(op.getSizes());
  for (auto [index, input] : llvm::enumerate(op.getInputs())) {
    Layout layout = op.getInputLayout(index);
    Shape shape = layout.getPhysicalShape(sizes);
    for (auto [factor, extent, declared] :
         llvm::zip_equal(layout.getFactors(), shape,
                         cast<ShapedType>(input.getType()).getShape()))
      if (factor.dim == Layout::kNoDim)
        extent = std::max(extent, declared);
    if (failed(expectHeld(op, input, frame, shape)))
      return failure();
  }
  return sizes;
}

/// Each `smalti.reduce` in turn becomes one more input.
static FailureOr<Tensor> runByRows(MapOp op, SmallVector<Input> inputs,
                                   Shape sizes) {
  SmallVector<Layout::Factor> factors;
  for (auto [dim, block] : llvm::enumerate(*op.getRows()))
    if (block != 0)
      factors.push_back({static_cast<int>(dim), block, 0});
  Layout rows(sizes.size(), factors);

  SmallVector<Value> given(op.getRegion().getArguments());
  std::deque<Tensor> reduced;
  for (ReduceOp reduction : op.getOps<ReduceOp>()) {
    Region region;
    extractScalarRegion(reduction.getValue(), given, region);
    FailureOr<Tensor> values =
        tabulate(region, inputs, sizes, reduction.getType());
    if (failed(values))
      return failure();
    reduced.push_back(reduce(reduction.getKind(), *values, rows));
    inputs.emplace_back(&reduced.back(), rows);
    given.push_back(reduction);
  }

  Value yielded = getYielded(op.getRegion());
  if (!op.fillsRows()) {
    // A row has a value even if it is empty, and its inputs are.
    DenseSet<Value> sources = findSources(yielded, isReduced);
    for (size_t i = given.size(); i-- > 0;) {
      if (sources.contains(given[i]))
        continue;
      given.erase(&given[i]);
      inputs.erase(&inputs[i]);
    }
    for (auto [size, block] : llvm::zip_equal(sizes, *op.getRows()))
      size = block == 0 ? 1 : size;
  }
  Region region;
  extractScalarRegion(yielded, given, region);
  return tabulate(region, inputs, sizes, op.getType().getElementType());
}

FailureOr<Tensor> reference::run(MapOp op, const Frame &frame) {
  FormOp form = op;
  FailureOr<Shape> sizes = getCheckedSizes(form, frame);
  if (failed(sizes))
    return failure();
  SmallVector<Input> inputs = getInputs(form, frame, 0, op.getInputs().size());
  FailureOr<Tensor> result =
      op.getRows() ? runByRows(op, inputs, *sizes)
                   : tabulate(op.getRegion(), inputs, *sizes,
                              op.getType().getElementType(), op.getRandom());
  if (failed(result))
    return failure();
  return result->pack(form.getResultLayout(),
                      {op.getPadding() ? getBits(op.getPaddingAttr()) : 0});
}

/// `tensor` with the dimensions in `order`. Any other must have size 1.
static Tensor selectDims(const Tensor &tensor, IndexRef order) {
  SmallVector<Layout::Factor> factors;
  for (int64_t dim : order)
    factors.push_back({static_cast<int>(dim), 1, 0});
  return tensor.pack(Layout(tensor.getShape().size(), factors));
}

/// The side's `factors`, which lie over all the loops, times its scales.
static Tensor applyScales(ContractionOp op, Side side, const Frame &frame,
                          const Tensor &factors) {
  OperandRange inputs = op.getFactorInputs(side);
  const Tensor &scales = frame.get(inputs.back());
  Layout layout = op.getFactorLayout(side, inputs.size() - 1);
  Type type = factors.getElementType(), f32 = op.getSumType();
  Tensor scaled(f32, factors.getShape());
  forEachIndex(factors.getShape(), [&](IndexRef index) {
    double scale =
        toDouble(scales[locate(layout, index)].bits, scales.getElementType());
    double value = toDouble(factors[index].bits, type) * scale;
    scaled[index] = {
        fromDouble(value, f32),
        (factors[index].slack * std::abs(scale)) +
            getRoundingError(value, type.isInteger() ? f32 : type)};
  });
  return scaled;
}

FailureOr<Tensor> reference::run(ContractionOp op, const Frame &frame) {
  FormOp form = op;
  FailureOr<Shape> sizes = getCheckedSizes(form, frame);
  if (failed(sizes))
    return failure();
  int64_t m = op.getDimM(), n = op.getDimN(), k = op.getDimK();

  // Each factor as a batch of matrices along `row` and `column`.
  auto getFactors = [&](Side side, int64_t unused, int64_t row,
                        int64_t column) -> FailureOr<Tensor> {
    Shape own = *sizes, order = llvm::to_vector(llvm::seq(m));
    own[unused] = 1;
    order.append({row, column});
    Region &region = op.getFactorRegion(side);
    FailureOr<Tensor> factors =
        tabulate(region,
                 getInputs(form, frame, op.getFirstInput(side),
                           region.getNumArguments()),
                 own, op.getFactorType(side));
    if (failed(factors))
      return failure();
    return selectDims(op.isScaled(side) ? applyScales(op, side, frame, *factors)
                                        : *factors,
                      order);
  };
  FailureOr<Tensor> lhs = getFactors(Side::Lhs, n, m, k);
  FailureOr<Tensor> rhs = getFactors(Side::Rhs, m, k, n);
  if (failed(lhs) || failed(rhs))
    return failure();

  Tensor sums = multiply(*lhs, *rhs, IndexRef(*sizes).take_front(m),
                         op.getSumType(), op.getHalfSums());
  (*sizes)[k] = 1;
  unsigned count = op.getEpilogueInputs().size();
  SmallVector<Input> inputs = {{&sums, Layout::getRowMajor(k)}};
  inputs.append(getInputs(form, frame, form.getInputs().size() - count, count));
  FailureOr<Tensor> result =
      tabulate(op.getEpilogue(), inputs, *sizes, op.getType().getElementType());
  if (failed(result))
    return failure();
  return result->pack(form.getResultLayout());
}

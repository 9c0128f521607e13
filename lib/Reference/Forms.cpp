#include "Frame.h"

#include "mlir/IR/TypeUtilities.h"

using namespace smalti;
using namespace smalti::reference;

Shape reference::locate(const Layout &layout, IndexRef index) {
  return llvm::map_to_vector(layout.getFactors(), [&](Layout::Factor factor) {
    int64_t digit =
        factor.dim == Layout::kNoDim ? 0 : index[factor.dim] / factor.divisor;
    return factor.isOuter() ? digit : digit % factor.block;
  });
}

Element
reference::evaluate(function_ref<uint64_t(ArrayRef<uint64_t>)> evaluator,
                    ArrayRef<Element> arguments, TypeRange types,
                    Type resultType) {
  auto bits =
      llvm::map_to_vector(arguments, [](Element at) { return at.bits; });
  Element result{evaluator(bits)};
  for (auto [argument, type, moved] : llvm::zip_equal(arguments, types, bits)) {
    if (argument.slack == 0)
      continue;
    double change = 0;
    for (double step : {-argument.slack, argument.slack}) {
      moved = fromDouble(toDouble(argument.bits, type) + step, type);
      change = std::max(change, std::abs(toDouble(evaluator(bits), resultType) -
                                         toDouble(result.bits, resultType)));
    }
    moved = argument.bits;
    result.slack += change;
  }
  return result;
}

/// How far the result moves if every estimated step errs the same way.
static double findEstimateSlack(ScalarEvaluator &evaluator,
                                ArrayRef<Element> arguments, Type type) {
  auto bits =
      llvm::map_to_vector(arguments, [](Element at) { return at.bits; });
  double exact = toDouble(evaluator(bits), type), slack = 0;
  for (double error : {-4 * kFunctionError, 4 * kFunctionError})
    slack = std::max(slack,
                     std::abs(toDouble(evaluator(bits, error), type) - exact));
  return slack;
}

/// `region` at each index within `sizes`, as a tensor of that shape. Its
/// arguments are from `leading`, if given, and then the op's inputs from
/// `firstInput` on.
static FailureOr<Tensor> tabulate(FormOp op, const Frame &frame, Region &region,
                                  IndexRef sizes, Type type,
                                  unsigned firstInput,
                                  const Tensor *leading = nullptr) {
  FailureOr<ScalarEvaluator> evaluator = ScalarEvaluator::create(region);
  if (failed(evaluator))
    return failure();
  SmallVector<std::pair<const Tensor *, Layout>> inputs;
  if (leading)
    inputs.emplace_back(leading,
                        Layout::getRowMajor(leading->getShape().size()));
  for (unsigned input = firstInput; inputs.size() < region.getNumArguments();
       ++input)
    inputs.emplace_back(&frame.get(op.getInputs()[input]),
                        op.getInputLayout(input));
  auto types = llvm::map_to_vector(
      inputs, [](const auto &input) { return input.first->getElementType(); });

  auto map = dyn_cast<MapOp>(*op);
  uint64_t number = 0;
  Tensor result(type, sizes);
  forEachIndex(sizes, [&](IndexRef index) {
    auto arguments = llvm::map_to_vector(inputs, [&](const auto &input) {
      return (*input.first)[locate(input.second, index)];
    });
    if (map && map.getRandom())
      arguments.back().bits = getRandomBits(arguments.back().bits, number++);
    result[index] = evaluate(*evaluator, arguments, types, type);
    if (evaluator->hasEstimates())
      result[index].slack += findEstimateSlack(*evaluator, arguments, type);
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

static Tensor takeMaxima(const Tensor &values, const Layout &layout) {
  Type type = values.getElementType();
  Tensor maxima(type, layout.getPhysicalShape(values.getShape()));
  forEachIndex(values.getShape(), [&](IndexRef index) {
    Element &maximum = maxima[locate(layout, index)];
    if (toDouble(values[index].bits, type) > toDouble(maximum.bits, type))
      maximum.bits = values[index].bits;
    maximum.slack = std::max(maximum.slack, values[index].slack);
  });
  return maxima;
}

FailureOr<Tensor> reference::run(MapOp op, const Frame &frame) {
  FormOp form = op;
  FailureOr<Shape> sizes = getCheckedSizes(form, frame);
  if (failed(sizes))
    return failure();
  FailureOr<Tensor> result = tabulate(form, frame, op.getRegion(), *sizes,
                                      op.getType().getElementType(), 0);
  if (failed(result))
    return failure();
  if (op.getMaximum())
    return takeMaxima(*result, form.getResultLayout());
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
    FailureOr<Tensor> factors =
        tabulate(form, frame, op.getFactorRegion(side), own,
                 op.getFactorType(side), op.getFirstInput(side));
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
  if (op.getHalfSums())
    allowHalfSums(*lhs);

  Tensor sums =
      multiply(*lhs, *rhs, IndexRef(*sizes).take_front(m), op.getSumType());
  (*sizes)[k] = 1;
  FailureOr<Tensor> result = tabulate(
      form, frame, op.getEpilogue(), *sizes, op.getType().getElementType(),
      form.getInputs().size() - op.getEpilogueInputs().size(), &sums);
  if (failed(result))
    return failure();
  return result->pack(form.getResultLayout());
}

#include "Formulas.h"
#include "smalti/Passes.h"
#include "smalti/Reference/ScalarEvaluator.h"
#include "smalti/Support/Expr.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

namespace smalti {
#define GEN_PASS_DEF_PROVEFORMULAS
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;
using namespace mlir::arith;
using reference::ScalarEvaluator;

static constexpr unsigned kMaxInputBits = 16;
/// With more exceptions than this, fixed point is no longer the cheaper.
static constexpr size_t kMaxExceptions = 3;
/// A smaller map saves less in many runs than the trials cost.
static constexpr int64_t kMinElements = 1 << 14;

namespace {

/// A map's result for every value of its inputs.
class Table {
public:
  explicit Table(MapOp op)
      : types(llvm::map_to_vector(op.getInputs(), [](Value input) {
          return getElementTypeOrSelf(input);
        })) {
    for (Type type : types)
      bits += type.getIntOrFloatBitWidth();
  }

  bool isSmall() const { return bits > 0 && bits <= kMaxInputBits; }
  size_t size() const { return size_t{1} << bits; }

  SmallVector<uint64_t, 4> getArguments(uint64_t row) const {
    SmallVector<uint64_t, 4> arguments;
    for (Type type : types) {
      arguments.push_back(
          row & llvm::maskTrailingOnes<uint64_t>(type.getIntOrFloatBitWidth()));
      row >>= type.getIntOrFloatBitWidth();
    }
    return arguments;
  }

  void fill(ScalarEvaluator evaluator) {
    for (uint64_t row : llvm::seq(size()))
      results.push_back(evaluator(getArguments(row)));
  }

  bool isMatchedBy(Region &region) const {
    ScalarEvaluator evaluator = *ScalarEvaluator::create(region);
    // An odd stride visits every row, and soon meets any that differ.
    constexpr uint64_t kStride = 40503;
    return llvm::all_of(llvm::seq(size()), [&](uint64_t step) {
      uint64_t row = step * kStride % size();
      return evaluator(getArguments(row)) == results[row] &&
             !evaluator.hasMetUndefined();
    });
  }

  SmallVector<Type> types;
  unsigned bits = 0;
  std::vector<uint64_t> results;
};

/// `clamp((a * slopes[0] + b * slopes[1] + offset) >> shift)`, in 32 bits.
struct FixedPoint {
  std::array<int64_t, 2> slopes;
  int64_t offset;
  int shift;
  int64_t least, greatest;
  /// The rows of the table that it gets wrong, for which the inputs are tested.
  SmallVector<uint64_t> exceptions = {};
};

using Slopes = std::array<double, 2>;

} // namespace

/// How `value` moves with the region's one or two arguments, where nothing
/// rounds or clamps. It is only a guess for the trials to judge.
static std::optional<Slopes>
guessSlopes(Value value, const DenseMap<Value, std::optional<Slopes>> &known) {
  if (auto argument = dyn_cast<BlockArgument>(value))
    return Slopes{double(argument.getArgNumber() == 0),
                  double(argument.getArgNumber() == 1)};
  Operation *op = value.getDefiningOp();
  if (isa<ConstantOp>(op))
    return Slopes{};
  std::optional<Slopes> a =
      known.lookup(op->getOperand(isa<SelectOp>(op) ? 2 : 0));
  if (!a || isa<SelectOp, MinSIOp, MaxSIOp, MinNumFOp, MaxNumFOp, XOrIOp>(op) ||
      op->getNumOperands() == 1)
    return a;

  APFloat constant(0.0F);
  if (isa<MulFOp, DivFOp>(op) &&
      matchPattern(op->getOperand(1), m_ConstantFloat(&constant))) {
    double factor = isa<MulFOp>(op) ? constant.convertToDouble()
                                    : 1 / constant.convertToDouble();
    return Slopes{(*a)[0] * factor, (*a)[1] * factor};
  }
  if (!isa<AddFOp, AddIOp, SubFOp, SubIOp>(op))
    return std::nullopt;
  std::optional<Slopes> b = known.lookup(op->getOperand(1));
  double sign = isa<AddFOp, AddIOp>(op) ? 1 : -1;
  return b ? std::optional(
                 Slopes{(*a)[0] + (sign * (*b)[0]), (*a)[1] + (sign * (*b)[1])})
           : b;
}

namespace {
struct Row {
  int64_t a, b, result;
};

/// The few tightest of many bounds on a number, tightest first, with their
/// rows.
template <typename Tighter>
struct Tightest {
  explicit Tightest(int64_t loosest) { bounds.fill({loosest, 0}); }
  void add(int64_t bound, uint64_t row) {
    if (!Tighter()(bound, bounds.back().first))
      return;
    bounds.back() = {bound, row};
    llvm::sort(bounds, Tighter());
  }
  std::array<std::pair<int64_t, uint64_t>, kMaxExceptions + 1> bounds;
};
} // namespace

static Row getRow(const Table &table, uint64_t number, Type resultType) {
  std::array<int64_t, 2> inputs{};
  for (auto [input, bits, type] :
       llvm::zip(inputs, table.getArguments(number), table.types))
    input = std::lround(reference::toDouble(bits, type));
  return {inputs[0], inputs[1],
          std::lround(reference::toDouble(table.results[number], resultType))};
}

/// Sets the offset that leaves the fewest exceptions, if one leaves few enough.
/// Each row bounds it from both sides, and an exception is a bound given up.
static bool chooseOffset(ArrayRef<Row> rows, FixedPoint &fit,
                         size_t maxExceptions) {
  Tightest<std::greater<>> lower(INT32_MIN);
  Tightest<std::less<>> upper(INT32_MAX);
  int64_t unit = int64_t{1} << fit.shift;
  for (auto [number, row] : llvm::enumerate(rows)) {
    int64_t start =
        (row.result * unit) - (row.a * fit.slopes[0]) - (row.b * fit.slopes[1]);
    if (row.result > fit.least)
      lower.add(start, number);
    if (row.result < fit.greatest)
      upper.add(start + unit - 1, number);
    if (lower.bounds[maxExceptions].first > upper.bounds[maxExceptions].first)
      return false;
  }
  for (size_t count = 0; count <= maxExceptions; ++count) {
    for (size_t below = 0; below <= count; ++below) {
      int64_t from = lower.bounds[below].first,
              to = upper.bounds[count - below].first;
      if (from > to)
        continue;
      fit.offset = (from + to) / 2;
      llvm::append_range(
          fit.exceptions,
          llvm::make_second_range(ArrayRef(lower.bounds).take_front(below)));
      llvm::append_range(fit.exceptions,
                         llvm::make_second_range(
                             ArrayRef(upper.bounds).take_front(count - below)));
      return true;
    }
  }
  return false;
}

/// Tries slopes near the guess.
static std::optional<FixedPoint> fitFixedPoint(const Table &table,
                                               Type resultType, Slopes guess) {
  std::vector<Row> rows;
  double reach = 1;
  for (uint64_t number : llvm::seq(table.size())) {
    const Row &row = rows.emplace_back(getRow(table, number, resultType));
    reach = std::max({reach,
                      std::abs(double(row.a) * guess[0]) +
                          std::abs(double(row.b) * guess[1]),
                      std::abs(double(row.result))});
  }
  auto [lowest, highest] = std::ranges::minmax(rows, {}, &Row::result);
  if (!std::isless(reach, 0x1p20))
    return std::nullopt;
  FixedPoint fit{{}, 0, 29 - std::ilogb(reach), lowest.result, highest.result};

  std::optional<FixedPoint> best;
  constexpr std::array kNudges = {0, 1, -1, 2, -2, 3, -3};
  for (int first : kNudges) {
    for (int second : ArrayRef(kNudges).take_front(
             table.types.size() == 2 ? kNudges.size() : 1)) {
      fit.slopes = {std::llround(std::ldexp(guess[0], fit.shift)) + first,
                    std::llround(std::ldexp(guess[1], fit.shift)) + second};
      fit.exceptions.clear();
      if (chooseOffset(rows, fit,
                       best ? best->exceptions.size() - 1 : kMaxExceptions))
        best = fit;
      if (best && best->exceptions.empty())
        return best;
    }
  }
  return best;
}

/// Puts `replacement` in the place of `old` if no result changes.
static bool tryReplacing(Value old, Value replacement, const Table &table) {
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(old.getUses()));
  old.replaceAllUsesWith(replacement);
  if (table.isMatchedBy(*old.getParentRegion()))
    return true;
  for (OpOperand *use : uses)
    use->set(old);
  return false;
}

static bool tryFixedPoint(MapOp op, const Table &table) {
  Type resultType = op.getType().getElementType();
  auto isNarrowInteger = [](Type type) {
    return type.isInteger() && type.getIntOrFloatBitWidth() <= 16;
  };
  if (table.types.size() > 2 || !isNarrowInteger(resultType) ||
      !llvm::all_of(table.types, isNarrowInteger))
    return false;
  DenseMap<Value, std::optional<Slopes>> known;
  for (Value argument : op.getBody()->getArguments())
    known[argument] = guessSlopes(argument, known);
  for (Operation &step : op.getBody()->without_terminator())
    known[step.getResult(0)] = guessSlopes(step.getResult(0), known);
  std::optional<Slopes> guess = known.lookup(getYielded(op.getRegion()));
  std::optional<FixedPoint> fit =
      guess ? fitFixedPoint(table, resultType, *guess) : std::nullopt;
  if (!fit)
    return false;

  // A clamp to the type's own range is free on some devices.
  auto [least, greatest] = getIntegerRange(resultType);
  auto getValue = [&](uint64_t number) {
    Row row = getRow(table, number, resultType);
    return ((row.a * fit->slopes[0]) + (row.b * fit->slopes[1]) +
            fit->offset) >>
           fit->shift;
  };
  auto values = llvm::map_to_vector(llvm::seq(table.size()), getValue);
  fit->least = *llvm::min_element(values) < fit->least ? fit->least : least;
  fit->greatest =
      *llvm::max_element(values) > fit->greatest ? fit->greatest : greatest;

  Region region;
  buildScalarRegion(
      region, op.getLoc(), table.types,
      [&](ImplicitLocOpBuilder &builder, ValueRange inputs) {
        SmallVector<Expr> values;
        for (auto [input, type] : llvm::zip_equal(inputs, table.types))
          values.push_back(toI32({{builder, input}, type}));
        Expr sum = values[0].like(fit->offset);
        for (auto [value, slope] : llvm::zip(values, fit->slopes))
          sum = sum + (value * slope);
        Expr result = sum.apply<ShRSIOp>(fit->shift);
        for (uint64_t number : fit->exceptions) {
          Row row = getRow(table, number, resultType);
          Expr isRow = values[0].equals(row.a);
          result = result.replacedIf(
              values.size() == 1 ? isRow : isRow & values[1].equals(row.b),
              row.result);
        }
        return saturate(result, fit->least, fit->greatest, resultType);
      });
  if (!table.isMatchedBy(region))
    return false;
  op.getRegion().takeBody(region);
  return true;
}

static void tryMultiplying(DivFOp op, const Table &table) {
  APFloat divisor(0.0F);
  if (!op.getType().isF32() ||
      !matchPattern(op.getRhs(), m_ConstantFloat(&divisor)))
    return;
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  float inverse = 1 / divisor.convertToFloat();
  for (float factor : {inverse, std::nextafter(inverse, 0.0F),
                       std::nextafter(inverse, 2 * inverse)})
    if (std::isnormal(factor) &&
        tryReplacing(op, Expr(builder, op.getLhs()) * factor, table))
      return;
}

/// A last rounding clamps as floats, in case they are huge. If they never are,
/// clamping afterwards is cheaper.
static void tryClampingIntegers(MapOp op, const Table &table) {
  Type type = op.getType().getElementType();
  auto clamps = llvm::to_vector(op.getRegion().getOps<MaxNumFOp>());
  if (clamps.empty() || !type.isInteger(8))
    return;
  auto sum = getYielded(op.getRegion()).getDefiningOp<TruncIOp>();
  if (!sum || !sum.getIn().getType().isInteger(32) ||
      !clamps.back()->hasOneUse())
    return;
  // What is truncated still has the rounder's bits above the result's.
  ImplicitLocOpBuilder builder(op.getLoc(), &op.getBody()->back());
  auto [least, greatest] = getIntegerRange(type);
  Value clamped = saturate(Expr(builder, sum.getIn()) - kRounderBits, least,
                           greatest, type);
  if (tryReplacing(sum, clamped, table) &&
      !tryReplacing(clamps.back()->user_begin()->getResult(0),
                    clamps.back().getLhs(), table))
    clamped.replaceAllUsesWith(sum);
}

static bool isExpensive(Operation &op) { return isa<DivFOp, SelectOp>(op); }

static void prove(MapOp op) {
  Table table(op);
  int64_t elements = 1;
  for (int64_t size : op.getStaticSizes())
    elements = ShapedType::isDynamic(size) ? kMinElements
                                           : std::min(elements, kMinElements) *
                                                 std::min(size, kMinElements);
  if (!table.isSmall() || elements < kMinElements ||
      llvm::none_of(*op.getBody(), isExpensive) ||
      !ScalarEvaluator::canRun(op.getRegion()))
    return;
  table.fill(*ScalarEvaluator::create(op.getRegion()));
  if (tryFixedPoint(op, table))
    return;

  for (DivFOp division : op.getRegion().getOps<DivFOp>())
    tryMultiplying(division, table);
  eraseDeadOps(op);
  for (SelectOp select : op.getRegion().getOps<SelectOp>()) {
    Operation *kept = select.getFalseValue().getDefiningOp();
    Attribute margin = select->getAttr(kTieMarginAttrName);
    // The op before it was used only here and in the test for NaN.
    bool inherits =
        margin && kept && llvm::all_of(kept->getUsers(), [&](Operation *user) {
          return user == select ||
                 user == select.getCondition().getDefiningOp();
        });
    if (tryReplacing(select, select.getFalseValue(), table) && inherits)
      kept->setAttr(kTieMarginAttrName, margin);
  }
  tryClampingIntegers(op, table);
  eraseDeadOps(op);
}

namespace {
struct ProveFormulas : smalti::impl::ProveFormulasBase<ProveFormulas> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      llvm::for_each(function.getOps<MapOp>(), prove);
  }
};
} // namespace

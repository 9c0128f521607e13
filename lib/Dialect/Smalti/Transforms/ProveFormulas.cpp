#include "smalti/Dialect/Smalti/IR/Smalti.h"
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
/// A smaller map saves less in many runs than the trials cost.
static constexpr int64_t kMinElements = 1 << 14;

namespace {

/// A map's result for every value of its inputs.
class Table {
public:
  explicit Table(MapOp op) : types(llvm::map_to_vector(op.getInputs(), [](Value input) {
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
      arguments.push_back(row & llvm::maskTrailingOnes<uint64_t>(type.getIntOrFloatBitWidth()));
      row >>= type.getIntOrFloatBitWidth();
    }
    return arguments;
  }

  void fill(ScalarEvaluator &evaluator) {
    for (uint64_t row : llvm::seq(size()))
      results.push_back(evaluator(getArguments(row)));
  }

  bool isMatchedBy(Region &region) const {
    ScalarEvaluator evaluator = *ScalarEvaluator::create(region);
    // An odd stride visits every row, and soon meets any that differ.
    constexpr uint64_t kStride = 40503;
    return llvm::all_of(llvm::seq(size()), [&](uint64_t step) {
      uint64_t row = step * kStride % size();
      return evaluator(getArguments(row)) == results[row] && !evaluator.hasMetUndefined();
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
};

using Slopes = std::array<double, 2>;

} // namespace

/// How `value` moves with the region's one or two arguments, where nothing
/// rounds or clamps. It is only a guess for the trials to judge.
static std::optional<Slopes> guessSlopes(Value value) {
  if (auto argument = dyn_cast<BlockArgument>(value))
    return Slopes{double(argument.getArgNumber() == 0), double(argument.getArgNumber() == 1)};
  Operation *op = value.getDefiningOp();
  if (isa<ConstantOp>(op))
    return Slopes{};
  std::optional<Slopes> a = guessSlopes(op->getOperand(isa<SelectOp>(op) ? 2 : 0));
  if (!a || isa<SelectOp, MinSIOp, MaxSIOp>(op) || op->getNumOperands() == 1)
    return a;

  APFloat constant(0.0F);
  if (isa<MulFOp, DivFOp>(op) && matchPattern(op->getOperand(1), m_ConstantFloat(&constant))) {
    double factor = isa<MulFOp>(op) ? constant.convertToDouble() : 1 / constant.convertToDouble();
    return Slopes{(*a)[0] * factor, (*a)[1] * factor};
  }
  if (!isa<AddFOp, AddIOp, SubFOp, SubIOp>(op))
    return std::nullopt;
  std::optional<Slopes> b = guessSlopes(op->getOperand(1));
  double sign = isa<AddFOp, AddIOp>(op) ? 1 : -1;
  return b ? std::optional(Slopes{(*a)[0] + (sign * (*b)[0]), (*a)[1] + (sign * (*b)[1])}) : b;
}

/// Tries slopes near the guess. For each, every row bounds the offset from both
/// sides, so it is plain whether any offset serves all.
static std::optional<FixedPoint> fitFixedPoint(const Table &table, Type resultType, Slopes guess) {
  struct Row {
    int64_t a, b, result;
  };
  std::vector<Row> rows;
  double reach = 1;
  for (uint64_t row : llvm::seq(table.size())) {
    std::array<int64_t, 2> inputs{};
    for (auto [input, bits, type] : llvm::zip(inputs, table.getArguments(row), table.types))
      input = std::lround(reference::toDouble(bits, type));
    rows.push_back({inputs[0], inputs[1], std::lround(reference::toDouble(table.results[row], resultType))});
    reach = std::max({reach, std::abs(double(inputs[0]) * guess[0]) + std::abs(double(inputs[1]) * guess[1]),
                      std::abs(double(rows.back().result))});
  }
  auto [lowest, highest] = std::ranges::minmax(rows, {}, &Row::result);
  if (!std::isless(reach, 0x1p20))
    return std::nullopt;
  FixedPoint fit{{}, 0, 29 - std::ilogb(reach), lowest.result, highest.result};

  constexpr std::array kNudges = {0, 1, -1, 2, -2, 3, -3};
  for (int first : kNudges) {
    for (int second : ArrayRef(kNudges).take_front(table.types.size() == 2 ? kNudges.size() : 1)) {
      fit.slopes = {std::llround(std::ldexp(guess[0], fit.shift)) + first,
                    std::llround(std::ldexp(guess[1], fit.shift)) + second};
      int64_t from = INT32_MIN, to = INT32_MAX, unit = int64_t{1} << fit.shift;
      for (const Row &row : rows) {
        int64_t start = (row.result * unit) - (row.a * fit.slopes[0]) - (row.b * fit.slopes[1]);
        from = row.result > fit.least ? std::max(from, start) : from;
        to = row.result < fit.greatest ? std::min(to, start + unit - 1) : to;
        if (from > to)
          break;
      }
      fit.offset = (from + to) / 2;
      if (from <= to)
        return fit;
    }
  }
  return std::nullopt;
}

static bool tryFixedPoint(MapOp op, const Table &table) {
  Type resultType = op.getType().getElementType();
  auto isNarrowInteger = [](Type type) { return type.isInteger() && type.getIntOrFloatBitWidth() <= 16; };
  if (table.types.size() > 2 || !isNarrowInteger(resultType) || !llvm::all_of(table.types, isNarrowInteger))
    return false;
  std::optional<Slopes> guess = guessSlopes(getYielded(op.getRegion()));
  std::optional<FixedPoint> fit = guess ? fitFixedPoint(table, resultType, *guess) : std::nullopt;
  if (!fit)
    return false;

  Region region;
  buildScalarRegion(region, op.getLoc(), table.types, [&](ImplicitLocOpBuilder &builder, ValueRange inputs) {
    Type i32 = builder.getI32Type();
    std::optional<Expr> sum;
    for (auto [input, type, slope] : llvm::zip(inputs, table.types, fit->slopes)) {
      Expr narrow(builder, input);
      Expr term = (type.isUnsignedInteger() ? narrow.convert<ExtUIOp>(i32) : narrow.convert<ExtSIOp>(i32)) * slope;
      sum = sum ? *sum + term : term + fit->offset;
    }
    return sum->apply<ShRSIOp>(fit->shift).apply<MaxSIOp>(fit->least).apply<MinSIOp>(fit->greatest)
        .convert<TruncIOp>(getScalarType(resultType));
  });
  if (!table.isMatchedBy(region))
    return false;
  op.getRegion().takeBody(region);
  return true;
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

static void tryMultiplying(DivFOp op, const Table &table) {
  APFloat divisor(0.0F);
  if (!op.getType().isF32() || !matchPattern(op.getRhs(), m_ConstantFloat(&divisor)))
    return;
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  float inverse = 1 / divisor.convertToFloat();
  for (float factor : {inverse, std::nextafter(inverse, 0.0F), std::nextafter(inverse, 2 * inverse)})
    if (std::isnormal(factor) && tryReplacing(op, Expr(builder, op.getLhs()) * factor, table))
      return;
}

static bool isExpensive(Operation &op) { return isa<DivFOp, SelectOp>(op); }

static void prove(MapOp op) {
  Table table(op);
  int64_t elements = 1;
  for (int64_t size : op.getStaticSizes())
    elements = ShapedType::isDynamic(size) ? kMinElements : std::min(elements, kMinElements) * std::min(size, kMinElements);
  if (!table.isSmall() || elements < kMinElements || llvm::none_of(*op.getBody(), isExpensive))
    return;
  // An op that the evaluator does not know just leaves the map as it is.
  ScopedDiagnosticHandler quiet(op.getContext(), [](Diagnostic &) {});
  FailureOr<ScalarEvaluator> evaluator = ScalarEvaluator::create(op.getRegion());
  if (failed(evaluator))
    return;
  table.fill(*evaluator);
  if (tryFixedPoint(op, table))
    return;

  for (Operation &inner : *op.getBody()) {
    if (auto division = dyn_cast<DivFOp>(inner))
      tryMultiplying(division, table);
    else if (auto select = dyn_cast<SelectOp>(inner))
      tryReplacing(select, select.getFalseValue(), table);
  }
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

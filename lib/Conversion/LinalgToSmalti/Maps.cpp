// Elementwise ops and reductions, as maps.

#include "MapMaker.h"
#include "smalti/Support/Expr.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace smalti;

namespace {
/// How a reduction takes in one more element.
struct Combiner {
  ReduceKind kind;
  bool isUnsigned = false;
};
} // namespace

static std::optional<Combiner> findCombiner(Operation *op) {
  using namespace arith;
  using Found = std::optional<Combiner>;
  bool isBoolean = op->getResultTypes()[0].isInteger(1);
  auto as = [](ReduceKind kind, bool isUnsigned = false, bool holds = true) {
    return
        [=](auto) { return holds ? Found({kind, isUnsigned}) : std::nullopt; };
  };
  return TypeSwitch<Operation *, Found>(op)
      .Case<AddFOp, AddIOp>(as(ReduceKind::Add))
      .Case<MulFOp, MulIOp>(as(ReduceKind::Mul))
      .Case<MinimumFOp, MinSIOp>(as(ReduceKind::Min))
      .Case<MaximumFOp, MaxSIOp>(as(ReduceKind::Max))
      .Case<MinNumFOp>(as(ReduceKind::MinNum))
      .Case<MaxNumFOp>(as(ReduceKind::MaxNum))
      .Case<MinUIOp>(as(ReduceKind::Min, true))
      .Case<MaxUIOp>(as(ReduceKind::Max, true))
      .Case<AndIOp>(as(ReduceKind::Min, true, isBoolean))
      .Case<OrIOp>(as(ReduceKind::Max, true, isBoolean))
      .Default(std::nullopt);
}

/// In at least 32 bits, with one rounding at the end.
static Expr reduceRow(Combiner combiner, Expr term) {
  ImplicitLocOpBuilder &body = term.getBuilder();
  Type type = term.getElementType();
  unsigned bits = std::max(type.getIntOrFloatBitWidth(), 32U);
  auto reduce = [&](Expr wide) {
    return Expr(body, ReduceOp::create(body, combiner.kind, wide));
  };
  if (term.isFloat())
    return reduce(term.convert<arith::ExtFOp>(bits == 32 ? body.getF32Type()
                                                         : type))
        .convert<arith::TruncFOp>(type);
  // Signed order is unsigned order with the top bit flipped.
  int64_t flip =
      combiner.isUnsigned ? llvm::minIntN(type.getIntOrFloatBitWidth()) : 0;
  Expr wide =
      reduce((term ^ flip).convert<arith::ExtSIOp>(body.getIntegerType(bits)));
  // The identity of a wider type is past the end of this one.
  if (bits != type.getIntOrFloatBitWidth() && combiner.kind == ReduceKind::Min)
    wide =
        wide.apply<arith::MinSIOp>(llvm::maxIntN(type.getIntOrFloatBitWidth()));
  if (bits != type.getIntOrFloatBitWidth() && combiner.kind == ReduceKind::Max)
    wide =
        wide.apply<arith::MaxSIOp>(llvm::minIntN(type.getIntOrFloatBitWidth()));
  return wide.convert<arith::TruncIOp>(type) ^ flip;
}

/// The value of a result that is `earlier` combined with each of a row's terms.
static Value translateReduction(MapMaker &maker, linalg::LinalgOp op,
                                Value yielded, Value earlier) {
  Operation *step = yielded.getDefiningOp();
  std::optional<Combiner> combiner = step ? findCombiner(step) : std::nullopt;
  Value term;
  if (combiner && llvm::is_contained(step->getOperands(), earlier))
    term = step->getOperand(step->getOperand(0) == earlier);
  DenseSet<Value> sources;
  if (term && term.getParentBlock() == op.getBlock())
    sources = findSources(term, [](Value) { return false; });
  if (!term || llvm::any_of(op.getRegionOutputArgs(), [&](Value output) {
        return sources.contains(output);
      })) {
    refuse(op) << "a reduction must be a sum, a product, a minimum, a maximum, "
                  "or a logical and or or, of terms that do not depend on it";
    return nullptr;
  }
  ImplicitLocOpBuilder &body = maker.getBody();
  term = maker.translate(term);
  earlier = maker.translate(earlier);
  if (!term || !earlier)
    return nullptr;
  return raiseScalar(body, step, {earlier, reduceRow(*combiner, {body, term})});
}

Raised smalti::raiseLoops(ImplicitLocOpBuilder &builder, linalg::LinalgOp op) {
  for (Operation &step : op.getBlock()->without_terminator())
    if (!isMemoryEffectFree(&step) || step.getNumRegions() != 0)
      return refuse(&step) << "Smalti has no such op on elements";

  Sizes sizes = getLoopSizes(builder, op);
  SmallVector<Value> results(op.getDpsInits());
  for (auto [result, yielded, earlier, raised] :
       llvm::zip_equal(op->getResults(), op.getBlock()->back().getOperands(),
                       op.getRegionOutputArgs(), results)) {
    // One that nothing uses may be of a kind that cannot be raised.
    if (result.use_empty() && op->getNumResults() > 1)
      continue;
    AffineMap map = op.getIndexingMapMatchingResult(result);
    SmallVector<int64_t> rows;
    if (!map.isPermutation()) {
      if (op.getNumReductionLoops() == 0)
        return refuse(op) << "the map of each result must be a permutation";
      for (unsigned dim : llvm::seq(map.getNumDims()))
        rows.push_back(map.isFunctionOfDim(dim));
    }
    MapMaker maker(builder, op, sizes);
    raised = maker.finish(result.getType(), map,
                          rows.empty()
                              ? maker.translate(yielded)
                              : translateReduction(maker, op, yielded, earlier),
                          rows);
    if (!raised)
      return failure();
  }
  return results;
}

Raised smalti::raiseSoftmax(ImplicitLocOpBuilder &builder,
                            linalg::SoftmaxOp op) {
  Type type = getElementTypeOrSelf(op.getInput());
  if (!isa<Float32Type, Float16Type, BFloat16Type>(type) ||
      type != getElementTypeOrSelf(op.getOutput()))
    return refuse(op) << "both its tensors must be f32, f16 or bf16";
  Sizes sizes = getSizes(builder, op.getInput());
  AffineMap identity = builder.getMultiDimIdentityMap(sizes.size());
  MapMaker maker(builder, op, sizes);
  Expr x = Expr(maker.getBody(), maker.read(op.getInput(), identity))
               .convert<arith::ExtFOp>(builder.getF32Type());
  Expr power = (x - reduceRow({ReduceKind::MaxNum}, x)).apply<math::ExpOp>();
  Expr share = power * reduceRow({ReduceKind::Add}, power).estimateInverse();
  SmallVector<int64_t> rows(sizes.size(), 1);
  rows[op.getDimension()] = 0;
  return only(maker.finish(op->getResultTypes()[0], identity,
                           share.convert<arith::TruncFOp>(type), rows));
}

Raised smalti::raiseMappable(ImplicitLocOpBuilder &builder, Operation *op) {
  Sizes sizes = getSizes(builder, op->getOperands().back());
  AffineMap identity = builder.getMultiDimIdentityMap(sizes.size());
  MapMaker maker(builder, op, sizes);
  SmallVector<Value> operands;
  for (Value operand : op->getOperands())
    if (!operands.emplace_back(isa<TensorType>(operand.getType())
                                   ? maker.read(operand, identity)
                                   : maker.translate(operand)))
      return failure();
  return only(maker.finish(op->getResultTypes()[0], identity,
                           raiseScalar(maker.getBody(), op, operands)));
}

Raised smalti::raiseFill(ImplicitLocOpBuilder &builder, Operation *op,
                         Value scalar, ArrayRef<OpFoldResult> sizes) {
  MapMaker maker(builder, op, sizes);
  return only(maker.finish(op->getResultTypes()[0],
                           builder.getMultiDimIdentityMap(sizes.size()),
                           maker.translate(scalar)));
}

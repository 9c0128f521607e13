#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Dialect/Smalti/IR/Smalti.h"
#include "smalti/Passes.h"
#include "smalti/Support/Expr.h"
#include "smalti/Support/FloatFormat.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace smalti {
#define GEN_PASS_DEF_EXPANDDIVISIONS
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;
using namespace mlir::arith;

static constexpr uint32_t kHidden = 1 << 23, kOne = 0x3F800000;
static constexpr uint32_t kInfinity = 0x7F800000, kNaN = 0x7FC00000;

/// The correctly rounded quotient, with subnormals taken as zero. Vulkan does
/// not promise a fused multiply-add, so the remainder is found in integers:
/// it is small, so the 32 low bits of the products suffice.
static Expr divideExactly(Expr a, Expr b) {
  Type f32 = a.getElementType(), i32 = a.getBuilder().getI32Type();
  Expr aSize = a.bits() & INT32_MAX, bSize = b.bits() & INT32_MAX;
  Expr top = (aSize & (kHidden - 1)) | kHidden,
       bottom = (bSize & (kHidden - 1)) | kHidden;
  // Doubled if need be, so that top / bottom is from 1 up to 2.
  Expr doubles = (top < bottom).convert<ExtUIOp>(i32);
  top = top << doubles;

  Expr inverse = (bottom | kOne).bitcast(f32).estimateInverse();
  Expr digits = (top.convert<SIToFPOp>(f32) * inverse).convert<FPToSIOp>(i32);
  Expr remainder = (top << 23) - (digits * bottom);
  // Offset so that converting rounds down. That leaves two candidates.
  Expr step = ((remainder.convert<SIToFPOp>(f32) * (inverse * 0x1p-23)) + 32)
                  .convert<FPToSIOp>(i32) -
              32;
  remainder = remainder - (step * bottom);
  digits = digits + step +
           bottom.lessSigned(remainder + remainder).convert<ExtUIOp>(i32);

  Expr exponent = (aSize >> 23) - (bSize >> 23) - doubles + 126;
  Expr isZero = (aSize < kHidden) | (bSize > kInfinity - 1);
  Expr isInfinite = (bSize < kHidden) | (aSize > kInfinity - 1);
  Expr size =
      ((exponent << 23) + digits)
          .replacedIf(exponent.lessSigned(0), 0)
          .replacedIf(exponent.like(253).lessSigned(exponent), kInfinity)
          .replacedIf(isZero, 0)
          .replacedIf(isInfinite, kInfinity)
          .replacedIf(
              (isZero & isInfinite) | (aSize.atLeast(bSize) > kInfinity), kNaN);
  return (size | ((a.bits() ^ b.bits()) & INT32_MIN)).bitcast(f32);
}

static int64_t countLanes(Value value) {
  auto type = dyn_cast<VectorType>(value.getType());
  return type ? type.getNumElements() : 1;
}

static Expr getLane(Expr value, int64_t lane) {
  if (!isa<VectorType>(Value(value).getType()))
    return value;
  return {value.getBuilder(),
          value.getBuilder().createOrFold<vector::ExtractOp>(value, lane)};
}

/// `value` if `condition` holds, and else what `otherwise` builds.
static Value keepIf(Expr condition, Value value,
                    function_ref<Value()> otherwise) {
  ImplicitLocOpBuilder &builder = condition.getBuilder();
  auto choice = scf::IfOp::create(builder, value.getType(), condition,
                                  /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(choice.thenBlock());
  scf::YieldOp::create(builder, value);
  builder.setInsertionPointToEnd(choice.elseBlock());
  scf::YieldOp::create(builder, otherwise());
  return choice.getResult(0);
}

/// What one estimated step may add to the relative error.
static constexpr double kStepError = 0x1.8p-21;

/// Past this, or its inverse, a factor could make an estimate overflow or
/// vanish where the true value does not.
static constexpr double kModerate = 0x1p48;

namespace {
/// The last few products and quotients that make a value, back to its first
/// quotient. An estimate of the value is good to `kStepError` for each.
struct Chain {
  explicit Chain(Value last) {
    constexpr size_t kMaxSteps = 2;
    for (Operation *op = last.getDefiningOp();
         isa_and_present<DivFOp, MulFOp>(op) && !isEstimate(op) &&
         steps.size() < kMaxSteps;
         op = op->getOperand(0).getDefiningOp())
      steps.insert(steps.begin(), op);
    while (!steps.empty() && !isa<DivFOp>(steps.front()))
      steps.erase(steps.begin());
  }

  static bool isEstimate(Operation *op) {
    auto division = dyn_cast<DivFOp>(op);
    return division &&
           bitEnumContainsAny(division.getFastmath(), FastMathFlags::afn);
  }

  /// NaN if it cannot be trusted.
  Expr estimate(ImplicitLocOpBuilder &builder) const {
    Expr value(builder, steps.front()->getOperand(0));
    for (Operation *step : steps) {
      Expr operand(builder, step->getOperand(1));
      Expr factor = isa<DivFOp>(step) ? operand.estimateInverse() : operand;
      Expr size = operand.apply<math::AbsFOp>();
      factor = factor.like(NAN).replacedIf(
          (size < kModerate) & (size > 1 / kModerate), factor);
      // Quantized data is often zero, so dividing by that must stay quick.
      if (dividesByData() && step == steps.front())
        factor = factor.replacedIf(
            operand.equals(0),
            (operand.bits() | kInfinity).bitcast(operand.getElementType()));
      value = value * factor;
    }
    return value;
  }

  Expr computeExactly(ImplicitLocOpBuilder &builder, int64_t lane) const {
    Expr value = getLane({builder, steps.front()->getOperand(0)}, lane);
    for (Operation *step : steps) {
      Expr operand = getLane({builder, step->getOperand(1)}, lane);
      value =
          isa<DivFOp>(step) ? divideExactly(value, operand) : value * operand;
    }
    return value;
  }

  /// As opposed to dividing only by a scale.
  bool dividesByData() const { return steps.size() > 1; }

  SmallVector<Operation *, 2> steps;
};
} // namespace

static Expr roundsToSameInteger(Expr estimate, const Chain &chain,
                                double margin) {
  constexpr double kSaturated = 0x1p19;
  Expr size = estimate.apply<math::AbsFOp>();
  Expr distance =
      (estimate - ((estimate + kRounder) - kRounder)).apply<math::AbsFOp>();
  Expr isClear = size.apply<math::FmaOp>(
                     kStepError * static_cast<double>(chain.steps.size()),
                     distance) < 0.5 - margin;
  return chain.dividesByData() ? isClear | (size > kSaturated) : isClear;
}

static Expr roundsToSameFloat(Expr estimate, int64_t keptBits) {
  constexpr int kErrorUlps = 32;
  // Every tie is a multiple of this, those between subnormals too.
  int64_t tie = int64_t{1} << (23 - keptBits);
  Expr isClear = ((estimate.bits() + kErrorUlps) & (tie - 1)) > 2 * kErrorUlps;
  return (isClear & estimate.equals(estimate)) | estimate.equals(0);
}

/// Where only the rounding of the op's result matters, takes an estimate of it
/// unless some lane is near a tie.
static void estimateIfHinted(Operation *op) {
  auto select = dyn_cast<SelectOp>(op);
  auto margin = isa<SelectOp, DivFOp, MulFOp>(op)
                    ? op->getAttrOfType<FloatAttr>(kTieMarginAttrName)
                    : nullptr;
  auto kept = isa<DivFOp>(op)
                  ? op->getAttrOfType<IntegerAttr>(kKeptBitsAttrName)
                  : nullptr;
  if (!margin && !kept)
    return;
  Chain chain(select ? select.getFalseValue() : op->getResult(0));
  if (chain.steps.empty() || !getElementTypeOrSelf(op->getResult(0)).isF32())
    return;

  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Expr estimate = chain.estimate(builder);
  Expr isEnough =
      margin ? roundsToSameInteger(estimate, chain, margin.getValueAsDouble())
             : roundsToSameFloat(estimate,
                                 std::clamp<int64_t>(kept.getInt(), 0, 16));
  auto correct = [&](int64_t lane) {
    return keepIf(getLane(isEnough, lane), getLane(estimate, lane), [&] {
      Expr exact = chain.computeExactly(builder, lane);
      return select ? exact.replacedIf(
                          exact.isNaN(),
                          getLane({builder, select.getTrueValue()}, lane))
                    : exact;
    });
  };
  auto lanes = llvm::seq(countLanes(estimate));
  if (!isa<VectorType>(op->getResultTypes()[0]))
    return IRRewriter(op).replaceOp(op, correct(0));

  // One branch skips all the lanes, and one more for each lane keeps the rare
  // path from taking many registers.
  Expr allAreEnough = getLane(isEnough, 0);
  for (int64_t lane : llvm::drop_begin(lanes))
    allAreEnough = allAreEnough & getLane(isEnough, lane);
  IRRewriter(op).replaceOp(op, keepIf(allAreEnough, estimate, [&] {
                             return vector::FromElementsOp::create(
                                 builder, op->getResultTypes()[0],
                                 llvm::map_to_vector(lanes, correct));
                           }));
}

static void expand(DivFOp op) {
  if (!getElementTypeOrSelf(op.getType()).isF32() || Chain::isEstimate(op))
    return;
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  IRRewriter(op).replaceOp(
      op, Value(divideExactly({builder, op.getLhs()}, {builder, op.getRhs()})));
}

namespace {
struct ExpandDivisions : smalti::impl::ExpandDivisionsBase<ExpandDivisions> {
  void runOnOperation() override {
    for (plan::VariantOp variant : plan::getVariants(getOperation())) {
      if (!variant.isTiled())
        continue;
      variant.walk(estimateIfHinted);
      eraseDeadOps(variant);
      variant.walk(expand);
    }
  }
};
} // namespace

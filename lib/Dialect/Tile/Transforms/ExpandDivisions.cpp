#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Dialect/Smalti/IR/Smalti.h"
#include "smalti/Passes.h"
#include "smalti/Support/Expr.h"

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

/// The device's own reciprocal, marked so that it is not expanded again.
static Expr estimateInverse(Expr x) {
  ImplicitLocOpBuilder &builder = x.getBuilder();
  return {builder, builder.createOrFold<DivFOp>(x.like(1), x, FastMathFlags::afn)};
}

/// The correctly rounded quotient, with subnormals taken as zero. Vulkan does
/// not promise a fused multiply-add, so the remainder is found in integers:
/// it is small, so the 32 low bits of the products suffice.
static Expr divideExactly(Expr a, Expr b) {
  Type f32 = a.getElementType(), i32 = a.getBuilder().getI32Type();
  Expr aSize = a.bits() & INT32_MAX, bSize = b.bits() & INT32_MAX;
  Expr top = (aSize & (kHidden - 1)) | kHidden, bottom = (bSize & (kHidden - 1)) | kHidden;
  // Doubled if need be, so that top / bottom is from 1 up to 2.
  Expr doubles = (top < bottom).convert<ExtUIOp>(i32);
  top = top << doubles;

  Expr inverse = estimateInverse((bottom | kOne).bitcast(f32));
  Expr digits = (top.convert<SIToFPOp>(f32) * inverse).convert<FPToSIOp>(i32);
  Expr remainder = (top << 23) - (digits * bottom);
  // Offset so that converting rounds down. That leaves two candidates.
  Expr step = ((remainder.convert<SIToFPOp>(f32) * (inverse * 0x1p-23)) + 32).convert<FPToSIOp>(i32) - 32;
  remainder = remainder - (step * bottom);
  digits = digits + step + bottom.lessSigned(remainder + remainder).convert<ExtUIOp>(i32);

  Expr exponent = (aSize >> 23) - (bSize >> 23) - doubles + 126;
  Expr isZero = (aSize < kHidden) | (bSize > kInfinity - 1);
  Expr isInfinite = (bSize < kHidden) | (aSize > kInfinity - 1);
  Expr size = ((exponent << 23) + digits)
                  .replacedIf(exponent.lessSigned(0), 0)
                  .replacedIf(exponent.like(253).lessSigned(exponent), kInfinity)
                  .replacedIf(isZero, 0)
                  .replacedIf(isInfinite, kInfinity)
                  .replacedIf((isZero & isInfinite) | (aSize.atLeast(bSize) > kInfinity), kNaN);
  return (size | ((a.bits() ^ b.bits()) & INT32_MIN)).bitcast(f32);
}

/// Within 8 times 2^-24 of the quotient, relative to it, or else NaN.
static Expr estimateQuotient(Expr a, Expr b) {
  Expr size = b.apply<math::AbsFOp>();
  return a * b.like(NAN).replacedIf((size > 0x1p-126) & (size < 0x1p126), estimateInverse(b));
}

static Expr roundsToSameInteger(Expr estimate, double margin) {
  constexpr double kRounder = 0x1.8p23, kError = 0x1.8p-21;
  Expr distance = (estimate - ((estimate + kRounder) - kRounder)).apply<math::AbsFOp>();
  return estimate.apply<math::AbsFOp>().apply<math::FmaOp>(kError, distance) < 0.5 - margin;
}

static Expr roundsToSameFloat(Expr estimate, int64_t keptBits) {
  constexpr int kErrorUlps = 16;
  // Every tie is a multiple of this, those between subnormals too.
  int64_t tie = int64_t{1} << (23 - keptBits);
  Expr isClear = ((estimate.bits() + kErrorUlps) & (tie - 1)) > 2 * kErrorUlps;
  return (isClear & estimate.equals(estimate)) | estimate.equals(0);
}

static Value inEveryLane(Expr condition) {
  auto type = dyn_cast<VectorType>(Value(condition).getType());
  if (!type)
    return condition;
  ImplicitLocOpBuilder &builder = condition.getBuilder();
  Expr all(builder, vector::ExtractOp::create(builder, condition, 0));
  for (int64_t lane : llvm::seq<int64_t>(1, type.getNumElements()))
    all = all & Value(vector::ExtractOp::create(builder, condition, lane));
  return all;
}

static Value expand(DivFOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Expr a(builder, op.getLhs()), b(builder, op.getRhs());
  auto margin = op->getAttrOfType<FloatAttr>(kTieMarginAttrName);
  auto kept = op->getAttrOfType<IntegerAttr>(kKeptBitsAttrName);
  if (!margin && !kept)
    return divideExactly(a, b);

  Expr estimate = estimateQuotient(a, b);
  Value isEnough = inEveryLane(margin ? roundsToSameInteger(estimate, margin.getValueAsDouble())
                                      : roundsToSameFloat(estimate, std::clamp<int64_t>(kept.getInt(), 0, 23)));
  auto choice = scf::IfOp::create(builder, op.getType(), isEnough, /*withElseRegion=*/true);
  builder.setInsertionPointToEnd(choice.thenBlock());
  scf::YieldOp::create(builder, Value(estimate));
  builder.setInsertionPointToEnd(choice.elseBlock());
  scf::YieldOp::create(builder, Value(divideExactly(a, b)));
  return choice.getResult(0);
}

namespace {
struct ExpandDivisions : smalti::impl::ExpandDivisionsBase<ExpandDivisions> {
  void runOnOperation() override {
    for (plan::VariantOp variant : plan::getVariants(getOperation())) {
      if (!variant.isTiled())
        continue;
      variant.walk([](DivFOp op) {
        if (getElementTypeOrSelf(op.getType()).isF32() &&
            !bitEnumContainsAny(op.getFastmath(), FastMathFlags::afn))
          IRRewriter(op).replaceOp(op, expand(op));
      });
    }
  }
};
} // namespace

#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Passes.h"
#include "smalti/Support/Expr.h"
#include "smalti/Support/FloatFormat.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/TypeUtilities.h"

namespace smalti {
#define GEN_PASS_DEF_EXPANDCONVERSIONS
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;

static Type getIntegerLike(const Expr &near, int width) {
  return near.getBuilder().getIntegerType(width);
}

/// No subnormal takes part in arithmetic, since a GPU may flush those.
static Expr widen(Expr value, Type type) {
  FloatFormat wide(type);
  Expr bits = value.bits().convert<arith::ExtUIOp>(getIntegerLike(value, wide.width));
  uint64_t quietNaN = wide.getInfinityBits() | wide.getQuietBit();
  if (isa<Float8E8M0FNUType>(value.getElementType()))
    return (bits << wide.mantissa)
        .replacedIf(bits.equals(0), wide.getQuietBit())
        .replacedIf(bits.equals(0xFF), quietNaN)
        .bitcast(type);

  FloatFormat narrow(value.getElementType());
  int added = wide.mantissa - narrow.mantissa;
  if (narrow.bias == wide.bias)
    return (bits << added).bitcast(type);

  Expr magnitude = bits & narrow.getMagnitudeMask();
  Expr shifted = magnitude << added;
  Expr subnormal = magnitude.convert<arith::TruncIOp>(getIntegerLike(value, 32))
                       .convert<arith::SIToFPOp>(type) * narrow.getSubnormalStep();
  Expr result = (shifted + (static_cast<uint64_t>(wide.bias - narrow.bias) << wide.mantissa))
                    .replacedIf(magnitude.lessSigned(1 << narrow.mantissa), subnormal.bits());
  if (narrow.hasInfinity)
    result = result.replacedIf(magnitude.equals(narrow.getInfinityBits()), wide.getInfinityBits());
  if (narrow.hasNaN)
    result = result.replacedIf(
        magnitude.like(narrow.largestBits + narrow.hasInfinity).lessSigned(magnitude), shifted | quietNaN);
  return (result | ((bits ^ magnitude) << (wide.width - narrow.width))).bitcast(type);
}

/// Rounds to nearest even. What overflows becomes infinity, else NaN, else the
/// largest value, as the type allows.
static Expr narrow(Expr value, Type type) {
  FloatFormat wide(value.getElementType()), narrow(type);
  int dropped = wide.mantissa - narrow.mantissa;
  uint64_t rebias = static_cast<uint64_t>(wide.bias - narrow.bias) << wide.mantissa;
  Expr magnitude = value.bits() & wide.getMagnitudeMask();
  Expr result = (magnitude + ((uint64_t{1} << (dropped - 1)) - 1 - rebias) + ((magnitude >> dropped) & 1)) >> dropped;
  if (narrow.bias != wide.bias) {
    // Adding this number rounds at the subnormals' last place.
    Expr rounder = value.like(std::ldexp(narrow.getSubnormalStep(), wide.mantissa));
    Expr subnormal = (magnitude.bitcast(value.getElementType()) + rounder).bits() - rounder.bits();
    result = result.replacedIf(magnitude.lessSigned(rebias + (uint64_t{1} << wide.mantissa)), subnormal)
                 .atMost(narrow.largestBits + narrow.hasNaN);
  }
  if (narrow.hasInfinity)
    result = result.replacedIf(magnitude.like(wide.getInfinityBits()).lessSigned(magnitude),
                               ((magnitude >> dropped) & narrow.getMagnitudeMask()) | narrow.getQuietBit());
  Expr sign = (value.bits() ^ magnitude) >> (wide.width - narrow.width);
  return (result | sign).convert<arith::TruncIOp>(getIntegerLike(value, narrow.width)).bitcast(type);
}

/// Whether the target's own conversion between `type` and f32 is exact.
static bool isNative(Type type, plan::TargetAttr target) {
  return type.isF32() || (type.isF64() && target.isCpu()) || (type.isF16() && target.has("f16c"));
}

static Value expandConversion(Expr value, Type to, plan::TargetAttr target) {
  Type from = value.getElementType(), f32 = value.getBuilder().getF32Type();
  if (from.isF32() ? isNative(to, target) : to.isF32() && isNative(from, target))
    return nullptr;
  // Going through f32 would round twice.
  if (from.isF64())
    return narrow(value, to);
  value = isNative(from, target) ? value.convert<arith::ExtFOp>(f32) : widen(value, f32);
  if (to.isF64())
    return isNative(to, target) ? value.convert<arith::ExtFOp>(to) : widen(value, to);
  return isNative(to, target) ? value.convert<arith::TruncFOp>(to) : narrow(value, to);
}

/// For a CPU that would otherwise call libm.
static Value expandRounding(Expr value) {
  FloatFormat format(value.getElementType());
  double whole = std::ldexp(1.0, format.mantissa);
  Expr magnitude = value.apply<math::AbsFOp>();
  Expr rounded = ((magnitude + whole) - whole).bits() | (value.bits() ^ magnitude.bits());
  return value.replacedIf(magnitude < whole, rounded.bitcast(value.getElementType()));
}

static void expand(Operation *op, plan::TargetAttr target) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Value expanded;
  if (isa<arith::ExtFOp, arith::TruncFOp>(op))
    expanded = expandConversion({builder, op->getOperand(0)}, getElementTypeOrSelf(op->getResult(0)), target);
  else if (isa<math::RoundEvenOp>(op) && target.isCpu() && !target.has("sse4.2"))
    expanded = expandRounding({builder, op->getOperand(0)});
  if (expanded)
    IRRewriter(op).replaceOp(op, expanded);
}

namespace {
struct ExpandConversions : smalti::impl::ExpandConversionsBase<ExpandConversions> {
  void runOnOperation() override {
    plan::TargetAttr target = plan::getTarget(getOperation());
    if (!target)
      return signalPassFailure();
    for (plan::VariantOp variant : plan::getVariants(getOperation()))
      if (variant.isTiled())
        variant.walk([&](Operation *op) { expand(op, target); });
  }
};
} // namespace

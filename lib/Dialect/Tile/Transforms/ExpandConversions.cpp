#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Passes.h"
#include "smalti/Support/Expr.h"
#include "smalti/Support/FloatFormat.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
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
  Expr bits =
      value.bits().convert<arith::ExtUIOp>(getIntegerLike(value, wide.width));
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
                       .convert<arith::SIToFPOp>(type) *
                   narrow.getSubnormalStep();
  Expr result = (shifted + (static_cast<uint64_t>(wide.bias - narrow.bias)
                            << wide.mantissa))
                    .replacedIf(magnitude.lessSigned(1 << narrow.mantissa),
                                subnormal.bits());
  if (narrow.hasInfinity)
    result = result.replacedIf(magnitude.equals(narrow.getInfinityBits()),
                               wide.getInfinityBits());
  if (narrow.hasNaN)
    result = result.replacedIf(
        magnitude.like(narrow.largestBits + narrow.hasInfinity)
            .lessSigned(magnitude),
        shifted | quietNaN);
  return (result | ((bits ^ magnitude) << (wide.width - narrow.width)))
      .bitcast(type);
}

/// For a float whose fields fit in those of f16, which the target widens.
static Expr widenThroughHalf(Expr value) {
  Builder &builder = value.getBuilder();
  FloatFormat narrow(value.getElementType()), half(builder.getF16Type());
  Expr bits = value.bits().convert<arith::ExtUIOp>(builder.getI16Type());
  Expr moved = bits << (half.width - narrow.width);
  if (narrow.bias != half.bias) {
    Expr magnitude = bits & narrow.getMagnitudeMask();
    moved = (moved & 0x8000) | (magnitude << (half.mantissa - narrow.mantissa));
    if (narrow.hasNaN)
      moved = moved.replacedIf(
          magnitude.like(narrow.largestBits).lessSigned(magnitude), -1);
  }
  return moved.bitcast(builder.getF16Type())
             .convert<arith::ExtFOp>(builder.getF32Type()) *
         std::ldexp(1.0, half.bias - narrow.bias);
}

/// Rounds to nearest even. What overflows becomes infinity, else NaN, else the
/// largest value, as the type allows.
static Expr narrow(Expr value, Type type) {
  FloatFormat wide(value.getElementType()), narrow(type);
  int dropped = wide.mantissa - narrow.mantissa;
  uint64_t rebias = static_cast<uint64_t>(wide.bias - narrow.bias)
                    << wide.mantissa;
  Expr magnitude = value.bits() & wide.getMagnitudeMask();
  auto roundNormal = [&] {
    return (magnitude + ((uint64_t{1} << (dropped - 1)) - 1) +
            ((magnitude >> dropped) & 1)) >>
           dropped;
  };
  // Adding a power of two rounds at the narrow type's last place, whether the
  // value is normal there or not, and leaves the digits in the sum's low bits.
  auto roundAny = [&] {
    uint64_t leastNormal = rebias + (uint64_t{1} << wide.mantissa);
    Expr bounded = magnitude.apply<arith::MinSIOp>(
        rebias + ((narrow.largestBits + narrow.hasNaN) << dropped));
    Expr exponent =
        (bounded & wide.getInfinityBits()).apply<arith::MaxSIOp>(leastNormal);
    Expr rounder = exponent + (static_cast<uint64_t>(dropped) << wide.mantissa);
    Expr sum = bounded.bitcast(value.getElementType()) +
               rounder.bitcast(value.getElementType());
    return (sum.bits() - rounder) + ((exponent - leastNormal) >> dropped);
  };
  Expr result = narrow.bias == wide.bias ? roundNormal() : roundAny();
  if (narrow.hasInfinity)
    result = result.replacedIf(
        magnitude.like(wide.getInfinityBits()).lessSigned(magnitude),
        narrow.getMagnitudeMask());
  Expr sign = (value.bits() ^ magnitude) >> (wide.width - narrow.width);
  return (result | sign)
      .convert<arith::TruncIOp>(getIntegerLike(value, narrow.width))
      .bitcast(type);
}

/// Whether the target's own conversion between `type` and f32 is exact.
static bool isNative(Type type, plan::TargetAttr target) {
  return type.isF32() || (type.isF64() && target.isCpu()) ||
         (type.isF16() && (target.has("f16c") || target.has("aarch64") ||
                           target.hasExactHalves()));
}

static bool widensHalves(plan::TargetAttr target) {
  return target.has("f16c") || target.has("aarch64") ||
         (target.has("float16") && target.has("float16-subnormals"));
}

/// Whether these halves may have been rounded from floats in this kernel.
static bool isRoundedHere(Value halves) {
  SetVector<Value> sources;
  sources.insert(halves);
  for (size_t i = 0; i < sources.size(); ++i) {
    Operation *op = sources[i].getDefiningOp();
    if (isa_and_present<arith::TruncFOp>(op))
      return true;
    if (!op)
      continue;
    for (Value operand : op->getOperands())
      if (Type element = getElementTypeOrSelf(operand);
          element.isF16() || element.isInteger(16))
        sources.insert(operand);
  }
  return false;
}

static Value expandConversion(Expr value, Type to, plan::TargetAttr target) {
  Type from = value.getElementType(), f32 = value.getBuilder().getF32Type();
  // NVIDIA's compiler drops a narrowing and a widening that meet, rounding and
  // all.
  bool widens = from.isF16() ? widensHalves(target) &&
                                   (target.isCpu() || !isRoundedHere(value))
                             : isNative(from, target);
  if (from.isF32() ? isNative(to, target) : to.isF32() && widens)
    return nullptr;
  // Going through f32 would round twice.
  if (from.isF64())
    return narrow(value, to);
  if (widens)
    value = value.convert<arith::ExtFOp>(f32);
  else if (widensHalves(target) &&
           isa<Float8E4M3FNType, Float8E5M2Type, Float4E2M1FNType>(from))
    value = widenThroughHalf(value);
  else
    value = widen(value, f32);
  if (to.isF64())
    return isNative(to, target) ? value.convert<arith::ExtFOp>(to)
                                : widen(value, to);
  return isNative(to, target) ? value.convert<arith::TruncFOp>(to)
                              : narrow(value, to);
}

/// MLIR's canonicalizer makes one op of a conversion to f32 and a narrowing.
static Value expandFromInteger(ImplicitLocOpBuilder &builder, Operation *op,
                               plan::TargetAttr target) {
  Type to = getElementTypeOrSelf(op->getResult(0));
  Expr whole(builder, op->getOperand(0));
  Expr wide = isa<arith::SIToFPOp>(op)
                  ? whole.convert<arith::SIToFPOp>(builder.getF32Type())
                  : whole.convert<arith::UIToFPOp>(builder.getF32Type());
  return isNative(to, target) ? wide.convert<arith::TruncFOp>(to)
                              : narrow(wide, to);
}

/// For a CPU that would otherwise call libm, and for f64 on Vulkan, where
/// lavapipe's own instruction is wrong.
static Value expandRounding(Expr value) {
  FloatFormat format(value.getElementType());
  double whole = std::ldexp(1.0, format.mantissa);
  Expr magnitude = value.apply<math::AbsFOp>();
  Expr rounded =
      ((magnitude + whole) - whole).bits() | (value.bits() ^ magnitude.bits());
  return value.replacedIf(magnitude < whole,
                          rounded.bitcast(value.getElementType()));
}

/// Whether a select of floats would not come out as written. LLVM chooses
/// between narrow ones as f32, and calls a library to round. NVIDIA's compiler
/// takes a choice between two that it compares for a maximum, which differs for
/// NaN and -0.
static bool isAtRisk(arith::SelectOp op, plan::TargetAttr target) {
  auto type = dyn_cast<FloatType>(getElementTypeOrSelf(op.getType()));
  if (!type || target.isCpu())
    return type && type.getWidth() < 32;
  Value a = op.getTrueValue(), b = op.getFalseValue();
  if (!type.isF32() || matchPattern(a, m_Constant()) ||
      matchPattern(b, m_Constant()))
    return false;
  return llvm::any_of(a.getUsers(), [&](Operation *user) {
    return isa<arith::CmpFOp>(user) &&
           llvm::is_contained(user->getOperands(), b);
  });
}

static Value selectBits(ImplicitLocOpBuilder &builder, arith::SelectOp op,
                        plan::TargetAttr target) {
  Type type = getElementTypeOrSelf(op.getType());
  Expr chosen = Expr(builder, op.getTrueValue()).bits();
  Expr otherwise = Expr(builder, op.getFalseValue()).bits();
  if (target.isCpu())
    return otherwise.replacedIf(op.getCondition(), chosen).bitcast(type);
  // NVIDIA's compiler sees through a plain choice of the bits, too.
  Expr change =
      otherwise.like(0).replacedIf(op.getCondition(), chosen ^ otherwise);
  return (otherwise ^ change).bitcast(type);
}

static void expand(Operation *op, plan::TargetAttr target) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Value expanded;
  if (isa<arith::ExtFOp, arith::TruncFOp>(op))
    expanded = expandConversion({builder, op->getOperand(0)},
                                getElementTypeOrSelf(op->getResult(0)), target);
  else if (isa<arith::SIToFPOp, arith::UIToFPOp>(op) &&
           getElementTypeOrSelf(op->getResult(0)).getIntOrFloatBitWidth() < 32)
    expanded = expandFromInteger(builder, op, target);
  else if (auto select = dyn_cast<arith::SelectOp>(op);
           select && isAtRisk(select, target))
    expanded = selectBits(builder, select, target);
  else if (isa<math::RoundEvenOp>(op) &&
           (target.isCpu() ? target.has("x86_64") && !target.has("sse4.2")
                           : getElementTypeOrSelf(op->getResult(0)).isF64()))
    expanded = expandRounding({builder, op->getOperand(0)});
  if (expanded)
    IRRewriter(op).replaceOp(op, expanded);
}

namespace {
struct ExpandConversions
    : smalti::impl::ExpandConversionsBase<ExpandConversions> {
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

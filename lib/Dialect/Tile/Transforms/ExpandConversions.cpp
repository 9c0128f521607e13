#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Passes.h"
#include "smalti/Support/Expr.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

namespace smalti {
#define GEN_PASS_DEF_EXPANDCONVERSIONS
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;

static constexpr int kF32Mantissa = 23, kF32Bias = 127;
static constexpr uint32_t kF32Infinity = 0x7F800000, kF32Quiet = 0x00400000;

namespace {
/// A float type narrower than f32, with a sign bit.
struct Format {
  explicit Format(FloatType type)
      : semantics(type.getFloatSemantics()), width(type.getWidth()),
        mantissa(static_cast<int>(type.getFPMantissaWidth()) - 1),
        bias(1 - APFloat::semanticsMinExponent(semantics)),
        largest(APFloat::getLargest(semantics).bitcastToAPInt().getZExtValue()),
        hasInfinity(APFloat::semanticsHasInf(semantics)),
        hasNaN(APFloat::semanticsHasNaN(semantics)) {}

  const llvm::fltSemantics &semantics;
  unsigned width;
  int mantissa, bias;
  /// The bits of the largest finite value.
  uint64_t largest;
  bool hasInfinity, hasNaN;

  int getDroppedBits() const { return kF32Mantissa - mantissa; }
  uint32_t getRebias() const { return (kF32Bias - bias) << kF32Mantissa; }
  double getSubnormalStep() const {
    return std::ldexp(1.0, 1 - bias - mantissa);
  }
};
} // namespace

/// No f32 subnormal takes part, since a GPU may flush those.
static Expr widenToF32(Expr narrow) {
  Builder &builder = narrow.getBuilder();
  Type f32 = builder.getF32Type();
  Expr bits = narrow.bits().convert<arith::ExtUIOp>(builder.getI32Type());
  if (narrow.getElementType().isBF16())
    return (bits << 16).bitcast(f32);
  if (isa<Float8E8M0FNUType>(narrow.getElementType()))
    return (bits << kF32Mantissa)
        .replacedIf(bits.equals(0), kF32Quiet)
        .replacedIf(bits.equals(0xFF), kF32Infinity | kF32Quiet)
        .bitcast(f32);

  Format format(cast<FloatType>(narrow.getElementType()));
  Expr magnitude = bits & ((1 << (format.width - 1)) - 1);
  Expr shifted = magnitude << format.getDroppedBits();
  Expr subnormal =
      magnitude.convert<arith::SIToFPOp>(f32) * format.getSubnormalStep();
  Expr wide = (shifted + format.getRebias())
                  .replacedIf(magnitude.lessSigned(1 << format.mantissa),
                              subnormal.bits());
  if (format.hasInfinity)
    wide = wide.replacedIf(magnitude.equals(format.largest + 1), kF32Infinity);
  if (format.hasNaN)
    wide = wide.replacedIf(magnitude.like(format.largest + format.hasInfinity)
                               .lessSigned(magnitude),
                           shifted | (kF32Infinity | kF32Quiet));
  return (wide | ((bits ^ magnitude) << (32 - format.width))).bitcast(f32);
}

/// Rounds to nearest even. What overflows becomes infinity, else NaN, else the
/// largest value, as the type allows.
static Expr narrowFromF32(Expr wide, FloatType type) {
  Format format(type);
  int dropped = format.getDroppedBits();
  Expr magnitude = wide.bits() & 0x7FFFFFFF;
  Expr narrow = (magnitude + ((1U << (dropped - 1)) - 1 - format.getRebias()) +
                 ((magnitude >> dropped) & 1)) >>
                dropped;
  if (format.bias != kF32Bias) {
    // Adding this number rounds at the subnormals' last place.
    Expr rounder =
        wide.like(std::ldexp(format.getSubnormalStep(), kF32Mantissa));
    Expr subnormal =
        (magnitude.bitcast(wide.getElementType()) + rounder).bits() -
        rounder.bits();
    narrow = narrow.replacedIf(
        magnitude.lessSigned(format.getRebias() + (1 << kF32Mantissa)),
        subnormal);
    narrow = narrow.atMost(format.largest + format.hasNaN);
  }
  if (format.hasInfinity)
    narrow = narrow.replacedIf(
        magnitude.like(kF32Infinity).lessSigned(magnitude),
        ((magnitude >> dropped) & ((1 << (format.width - 1)) - 1)) |
            (1 << (format.mantissa - 1)));
  Expr sign = (wide.bits() ^ magnitude) >> (32 - format.width);
  return (narrow | sign)
      .convert<arith::TruncIOp>(wide.getBuilder().getIntegerType(format.width))
      .bitcast(type);
}

/// Whether the target's own conversion between `type` and f32 is exact.
static bool isNative(Type type, plan::TargetAttr target) {
  return type.getIntOrFloatBitWidth() >= 32 ||
         (type.isF16() && target.has("f16c"));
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
        variant.walk([&](Operation *op) {
          if (isa<arith::ExtFOp, arith::TruncFOp>(op))
            expand(op, target);
        });
  }

  static void expand(Operation *op, plan::TargetAttr target) {
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    Expr value(builder, op->getOperand(0));
    Type from = value.getElementType();
    auto to = cast<FloatType>(getElementTypeOrSelf(op->getResult(0)));
    if (isNative(from, target) && isNative(to, target))
      return;
    if (!from.isF32())
      value = widenToF32(value);
    if (!to.isF32())
      value = narrowFromF32(value, to);
    op->getResult(0).replaceAllUsesWith(value);
    op->erase();
  }
};
} // namespace

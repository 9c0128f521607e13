#include "Formulas.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

#include <cfloat>

using namespace smalti;
using namespace mlir::arith;

static Type getF32(const Expr &x) { return x.getBuilder().getF32Type(); }
static Type getI32(const Expr &x) { return x.getBuilder().getI32Type(); }

Expr smalti::toI32(const Typed &x) {
  return x.type.isUnsignedInteger() ? x.value.convert<ExtUIOp>(getI32(x.value))
                                    : x.value.convert<ExtSIOp>(getI32(x.value));
}

Expr smalti::toF32(const Typed &x) {
  if (x.type.isInteger())
    return toI32(x).convert<SIToFPOp>(getF32(x.value));
  return x.type.isF64() ? x.value.convert<TruncFOp>(getF32(x.value))
                        : x.value.convert<ExtFOp>(getF32(x.value));
}

/// For an `x` that is not NaN.
static Expr clampNumber(Expr x, Value least, Value greatest) {
  ImplicitLocOpBuilder &builder = x.getBuilder();
  Value raised = MaxNumFOp::create(builder, x, least, FastMathFlags::nnan);
  return {builder,
          MinNumFOp::create(builder, raised, greatest, FastMathFlags::nnan)};
}

Expr smalti::saturate(Expr x, int64_t least, int64_t greatest, Type type) {
  return x.apply<MaxSIOp>(least).apply<MinSIOp>(greatest).convert<TruncIOp>(
      getScalarType(type));
}

/// Whether a zero point is known to be far smaller than `kRounder`.
static bool isNear(const Typed &zeroPoint) {
  APInt constant;
  return !zeroPoint.type.isInteger(32) ||
         (matchPattern(Value(zeroPoint.value), m_ConstantInt(&constant)) &&
          constant.isSignedIntN(17));
}

/// `f32(x - zero)` for 16 bits or fewer. Putting the bits into a float's own is
/// quicker on a GPU than converting them.
static Expr subtractNear(const Typed &x, const Typed &zero) {
  uint32_t base = kRounderBits - getIntegerRange(x.type).first;
  Type f32 = getF32(x.value);
  return (x.value.convert<ExtUIOp>(getI32(x.value)) ^ base).bitcast(f32) -
         (toI32(zero) + base).bitcast(f32);
}

Expr smalti::dequantize(const Typed &x, const ScalarParameters &parameters) {
  const std::optional<Typed> &zero = parameters.zeroPoint;
  auto getDifference = [&] {
    if (!zero)
      return toF32(x);
    if (x.type.isInteger() && !x.type.isInteger(32) && isNear(*zero))
      return subtractNear(x, *zero);
    if (!x.type.isInteger())
      return toF32(x) - toF32(*zero);
    Expr a = toI32(x), b = toI32(*zero);
    if (!x.type.isInteger(32) || matchPattern(Value(b), m_Zero()))
      return (a - b).convert<SIToFPOp>(getF32(a));
    // The difference takes 33 bits: a magnitude, and a sign.
    Expr isNegative = a.lessSigned(b);
    Expr magnitude =
        (a - b).replacedIf(isNegative, b - a).convert<UIToFPOp>(getF32(a));
    return magnitude.replacedIf(isNegative, magnitude.apply<NegFOp>());
  };
  Expr difference = getDifference();
  return parameters.scale ? difference * toF32(*parameters.scale) : difference;
}

/// `x / scale`, as the convention has it.
static Expr divide(Expr x, const Typed &scale, Convention convention) {
  Expr divisor = toF32(scale);
  APFloat constant(0.0F);
  bool hasExactInverse =
      matchPattern(Value(divisor), m_ConstantFloat(&constant)) &&
      constant.getExactInverse(nullptr);
  return convention == Convention::Torch || hasExactInverse
             ? x * (divisor.like(1) / divisor)
             : x / divisor;
}

/// Tells a device that only the rounding of `value` matters.
static void addHint(Value value, StringRef name, Attribute detail) {
  if (Operation *op = value.getDefiningOp();
      isa_and_present<SelectOp, DivFOp>(op))
    op->setAttr(name, detail);
}

/// `sat(rne(x) + zero)` in 16 bits or fewer, for a `zero` within 16 bits.
static Expr roundNear(Expr x, Expr zero, int64_t least, int64_t greatest) {
  auto bound = [&](int64_t limit) {
    return (zero.like(limit) - zero).convert<SIToFPOp>(getF32(x));
  };
  // The rounder's own bits are all above the 16 that are kept.
  return (clampNumber(x, bound(least), bound(greatest)) + kRounder).bits() +
         zero;
}

/// `sat(rne(x) + zero)` for any `zero` and any range, in two halves of 16 bits
/// so that nothing overflows or rounds.
static Expr roundFar(Expr x, Expr zero, int64_t least, int64_t greatest) {
  Expr whole = clampNumber(x, x.like(-0x1p33), x.like(0x1p33))
                   .apply<math::RoundEvenOp>();
  Expr high = (whole * 0x1p-16).convert<FPToSIOp>(getI32(x));
  Expr low = (whole - (high.convert<SIToFPOp>(x.getElementType()) * 0x1p16))
                 .convert<FPToSIOp>(getI32(x)) +
             (zero & 0xFFFF);
  high = high + zero.apply<ShRSIOp>(16) + low.apply<ShRSIOp>(16);
  Expr sum = ((high << 16) | (low & 0xFFFF))
                 .replacedIf(high.lessSigned(INT16_MIN), INT32_MIN)
                 .replacedIf(high.like(INT16_MAX).lessSigned(high), INT32_MAX);
  return saturate(sum, least, greatest, getI32(x));
}

/// `sat(rne(x) + zeroPoint)`, or the zero point for NaN.
static Expr roundToInteger(Expr x, const std::optional<Typed> &zeroPoint,
                           Type type, const Rounding &rounding) {
  ImplicitLocOpBuilder &builder = x.getBuilder();
  Expr zero = zeroPoint ? toI32(*zeroPoint)
                        : Expr(builder, ConstantIntOp::create(builder, 0, 32));
  bool staysNear = !zeroPoint || isNear(*zeroPoint);
  auto [least, greatest] = rounding.getRange(type);
  x = x.replacedIf(x.isNaN(), 0);
  bool addsFirst = zeroPoint && rounding.convention == Convention::OneDnn;
  if (staysNear && !type.isInteger(32) && x.getElementType().isF32()) {
    // oneDNN's addition of the zero point rounds too.
    float margin =
        addsFirst ? std::ldexp(FLT_EPSILON,
                               static_cast<int>(type.getIntOrFloatBitWidth()))
                  : 0;
    addHint(x, kTieMarginAttrName, builder.getF32FloatAttr(margin));
  }
  if (addsFirst) {
    x = x + toF32(*zeroPoint);
    zero = zero.like(0);
    staysNear = true;
  }
  Expr rounded = staysNear && !type.isInteger(32) && x.getElementType().isF32()
                     ? roundNear(x, zero, least, greatest)
                     : roundFar(x, zero, least, greatest);
  return rounded.convert<TruncIOp>(getScalarType(type));
}

/// One of the two values of `type` around `x`, still in the type of `x`: the
/// one further from zero if `random` / 2^32 is below the fraction of the way
/// there that `x` lies.
static Expr roundAtRandom(Expr x, Type type, Value random) {
  FloatFormat wide(x.getElementType()), narrow(type);
  int dropped = wide.mantissa - narrow.mantissa;
  Expr magnitude = x.bits() & wide.getMagnitudeMask();
  auto carry = [&](Expr fraction) {
    Expr top = (fraction >> (wide.width - 32)).convert<TruncIOp>(getI32(x));
    return (top > random).convert<ExtUIOp>(magnitude.getElementType());
  };
  Expr rounded =
      ((magnitude >> dropped) + carry(magnitude << (wide.width - dropped)))
      << dropped;

  if (narrow.bias != wide.bias) {
    // Among the subnormals, more bits go. Past the width, none is left.
    int firstNormal = wide.bias + 1 - narrow.bias;
    Expr exponent = magnitude >> wide.mantissa;
    uint64_t hidden = uint64_t{1} << wide.mantissa;
    Expr significand = (magnitude & (hidden - 1)) | hidden;
    Expr shift =
        exponent.like(firstNormal + dropped) - exponent.atMost(firstNormal);
    Expr within = shift.atMost(wide.width - 1);
    Expr fraction = (significand << (within.like(wide.width) - within)) >>
                    (shift - within).atMost(wide.width - 1);
    Expr steps = ((significand >> within) + carry(fraction))
                     .convert<TruncIOp>(getI32(x));
    rounded = rounded.replacedIf(exponent.lessSigned(firstNormal),
                                 (steps.convert<SIToFPOp>(x.getElementType()) *
                                  narrow.getSubnormalStep())
                                     .bits());
  }
  return x.replacedIf(
      magnitude.lessSigned(wide.getInfinityBits()),
      (rounded | (x.bits() ^ magnitude)).bitcast(x.getElementType()));
}

/// `x` is f32 or f64.
static Expr roundToFloat(Expr x, Type type, const Rounding &rounding,
                         Value random) {
  FloatFormat format(type);
  if (format.width >= FloatFormat(x.getElementType()).width)
    return x.convert<ExtFOp>(type);
  if (!format.hasNaN)
    x = x.replacedIf(x.isNaN(), 0);
  if (rounding.saturates(type))
    x = x.atLeast(-format.largest).atMost(format.largest);
  return (random ? roundAtRandom(x, type, random) : x).convert<TruncFOp>(type);
}

Expr smalti::quantize(Expr x, const ScalarParameters &parameters, Type type,
                      const Rounding &rounding, Value random) {
  const auto &[scale, zeroPoint] = parameters;
  if (scale)
    x = divide(x, *scale, rounding.convention);
  if (type.isInteger())
    return roundToInteger(x, zeroPoint, type, rounding);
  if (scale && !zeroPoint && !random && type.getIntOrFloatBitWidth() <= 8 &&
      Value(x).getDefiningOp<DivFOp>())
    addHint(x, kKeptBitsAttrName,
            x.getBuilder().getI32IntegerAttr(FloatFormat(type).mantissa + 1));
  return roundToFloat(zeroPoint ? x + toF32(*zeroPoint) : x, type, rounding,
                      random);
}

/// An f32 that rounds to a narrower float as the i32 `x` itself would: the bits
/// that do not fit leave a trace in the last one that does.
static Expr toF32RoundingToOdd(Expr x) {
  Expr sticky = (x | ((x & 0xFF) + 0xFF)) & ~0xFF;
  return sticky.replacedIf((x + (1 << 24)) < (1 << 25), x)
      .convert<SIToFPOp>(getF32(x));
}

Expr smalti::convert(const Typed &x, Type type, const Rounding &rounding,
                     Value random) {
  if (x.type.isInteger() && type.isInteger()) {
    auto [least, greatest] = rounding.getRange(type);
    auto [from, to] = getIntegerRange(x.type);
    Expr value = toI32(x);
    value = from < least ? value.apply<MaxSIOp>(least) : value;
    value = to > greatest ? value.apply<MinSIOp>(greatest) : value;
    return value.convert<TruncIOp>(getScalarType(type));
  }
  if (x.type.isInteger() && type.isF64())
    return toI32(x).convert<SIToFPOp>(type);

  Expr real = x.type.isF64() ? x.value
              : x.type.isInteger(32) && !type.isF32()
                  ? toF32RoundingToOdd(x.value)
                  : toF32(x);
  return type.isInteger() ? roundToInteger(real, std::nullopt, type, rounding)
                          : roundToFloat(real, type, rounding, random);
}

Expr smalti::chooseScale(Expr extent, double steps, Type type) {
  Expr scale = extent.atMost(FLT_MAX) / steps;
  if (isa<Float8E8M0FNUType>(type)) {
    // Rounded up, so that nothing saturates.
    scale = scale.replacedIf(scale < FLT_MIN, 1);
    return ((scale.bits() + 0x7FFFFF) >> 23)
        .atMost(0xFE)
        .convert<TruncIOp>(scale.getBuilder().getI8Type())
        .bitcast(type);
  }
  FloatFormat format(type);
  // A scale that would be 0, or an f32 subnormal, becomes 1.
  double least = std::max<double>(format.getSubnormalStep(), FLT_MIN);
  return scale.replacedIf(scale < least, 1)
      .atMost(format.largest)
      .convert<TruncFOp>(type);
}

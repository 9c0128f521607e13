// Functions of f32 in plain arithmetic. A CPU kernel has no libm, and Vulkan
// promises its own only a few good bits, or only over a short range.

#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Passes.h"
#include "smalti/Support/Expr.h"
#include "smalti/Support/FloatFormat.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"

#include <cfloat>
#include <numbers>

namespace smalti {
#define GEN_PASS_DEF_EXPANDFUNCTIONS
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;
using std::numbers::ln2;
using std::numbers::log2e;
using std::numbers::pi;

static Expr getSize(Expr x) { return x.apply<math::AbsFOp>(); }

/// `x`, negated where the top bit of `word` is set.
static Expr flipSign(Expr x, Expr word) {
  return (x.bits() ^ (word & INT32_MIN)).bitcast(x.getElementType());
}

/// `a / b`, to a few ULP.
static Expr estimateQuotient(Expr a, Expr b) {
  ImplicitLocOpBuilder &builder = a.getBuilder();
  return {builder,
          arith::DivFOp::create(builder, a, b, arith::FastMathFlags::afn)};
}

static Expr expandFloor(Expr x) {
  Expr nearest = x.apply<math::RoundEvenOp>();
  return nearest.replacedIf(nearest > x, nearest - 1);
}

static Expr expandTrunc(Expr x) {
  return flipSign(expandFloor(getSize(x)), x.bits());
}

static Expr expandRound(Expr x) {
  Expr whole = expandFloor(getSize(x));
  return flipSign((whole + 1).replacedIf(getSize(x) - whole < 0.5, whole),
                  x.bits());
}

/// A power of two times a Taylor series. Results near the subnormals become
/// zero.
static Expr expandExp(Expr x) {
  constexpr double kLeast = -86.6, kGreatest = 88.8, kLn2High = 0x1.63p-1;
  Expr bounded = x.atLeast(kLeast).atMost(kGreatest);
  Expr shifted = (bounded * log2e) + kRounder;
  Expr power = shifted - kRounder;
  // The first product is exact.
  Expr rest = bounded - (power * kLn2High) - (power * (ln2 - kLn2High));
  Expr half = ((shifted.bits() + 126) << 23).bitcast(x.getElementType());
  Expr twice = rest.evaluate({2, 2, 1, 1.0 / 3, 1.0 / 12, 1.0 / 60, 1.0 / 360});
  return (twice * half).replacedIf(x < kLeast, 0);
}

/// Exact for whole numbers.
static Expr expandExp2(Expr x) {
  Expr bounded = x.atLeast(-200).atMost(200);
  Expr whole = bounded.apply<math::RoundEvenOp>();
  // In two factors, each of which is a normal number.
  Expr exponent = (whole + kRounder).bits() - kRounderBits;
  Expr part = exponent.apply<arith::ShRSIOp>(1);
  auto toPower = [&](Expr n) {
    return ((n + 127) << 23).bitcast(x.getElementType());
  };
  return ((bounded - whole) * ln2).apply<math::ExpOp>() * toPower(part) *
         toPower(exponent - part);
}

static Expr expandExpm1(Expr x) {
  Expr series = x * x.evaluate({1, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120,
                                1.0 / 720, 1.0 / 5040, 1.0 / 40320});
  return (x.apply<math::ExpOp>() - 1).replacedIf(getSize(x) < 0.5, series);
}

static Expr expandTanh(Expr x) {
  Expr grown = expandExpm1(getSize(x).atMost(10) * 2);
  return flipSign(
      estimateQuotient(grown, grown + 2).replacedIf(getSize(x) > 9, 1),
      x.bits());
}

/// log(1 + x) for x from -0.3 to 0.42, by the series of atanh.
static Expr getLogNearOne(Expr x) {
  Expr ratio = estimateQuotient(x, x + 2);
  return ratio *
         (ratio * ratio).evaluate({2, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9});
}

/// The logarithm to the base whose own natural one is `unit`.
static Expr expandLog(Expr x, double unit) {
  constexpr uint32_t kRootOfHalf = 0x3F3504F3;
  Type f32 = x.getElementType();
  Expr isTiny = x < FLT_MIN;
  Expr bits = x.replacedIf(isTiny, x * 0x1p23).bits();
  Expr exponent = (bits - kRootOfHalf).apply<arith::ShRSIOp>(23);
  Expr mantissa = (bits - (exponent << 23)).bitcast(f32);
  Expr doublings =
      exponent.replacedIf(isTiny, exponent - 23).convert<arith::SIToFPOp>(f32);
  Expr result =
      (doublings * (ln2 / unit)) + (getLogNearOne(mantissa - 1) * (1 / unit));
  return x.like(NAN)
      .replacedIf(x > 0, result.replacedIf(x.equals(HUGE_VAL), x))
      .replacedIf(x.equals(0), -HUGE_VAL);
}

static Expr expandLog1p(Expr x) {
  return expandLog(x + 1, 1).replacedIf(getSize(x) < 0.25, getLogNearOne(x));
}

static Expr expandPow(Expr x, Expr y) {
  constexpr int kMaxProducts = 4;
  if (APFloat constant(0.0F);
      matchPattern(Value(y), m_ConstantFloat(&constant)) &&
      constant.isInteger() && !constant.isNegative() &&
      constant.convertToFloat() <= kMaxProducts) {
    Expr power = x.like(1);
    for (auto count = static_cast<int>(constant.convertToFloat()); count > 0;
         --count)
      power = power * x;
    return power;
  }
  auto isWhole = [](Expr number) {
    return number.equals(number.apply<math::RoundEvenOp>());
  };
  Expr size = expandExp2(y * expandLog(getSize(x), ln2))
                  .replacedIf(getSize(x).equals(1), 1);
  Expr ofFraction = size.replacedIf((x < 0) & (x > -HUGE_VAL), NAN);
  return ofFraction.replacedIf(isWhole(y), flipSign(size, x.bits()))
      .replacedIf(isWhole(y * 0.5), size)
      .replacedIf(y.isNaN(), y)
      .replacedIf(y.equals(0) | x.equals(1), 1);
}

/// A quotient of polynomials, fitted to 2e-8 of the value up to where that
/// rounds to 1.
static Expr expandErf(Expr x) {
  constexpr double kSaturated = 3.92;
  Expr bounded = x.atLeast(-kSaturated).atMost(kSaturated),
       square = bounded * bounded;
  return estimateQuotient(
             bounded * square.evaluate({1.12837915, 0.190406995, 0.0527487968,
                                        0.00376564065, 0.000284883428,
                                        2.05008542e-06}),
             square.evaluate({1, 0.502076547, 0.114109334, 0.0149692639,
                              0.00116254157, 3.80917326e-05}))
      .atLeast(-1)
      .atMost(1);
}

namespace {
/// A whole number of quarter turns, and at most an eighth of a turn more.
struct Angle {
  Expr quarters, rest;
};
} // namespace

/// Multiplies by those bits of 1 / (2 pi) that give `size` a fraction of a
/// turn, so that a huge angle loses nothing.
static Angle reduceAngle(Expr size) {
  constexpr std::array<uint32_t, 8> kTurnsPerRadian = {
      0,          0x28BE60DB, 0x9391054A, 0x7F09D5F4,
      0x7D4D3770, 0x36D8A566, 0x4F10E410, 0x7F9458EA};
  ImplicitLocOpBuilder &builder = size.getBuilder();
  Type f32 = size.getElementType();
  Expr mantissa = (size.bits() & 0x7FFFFF) | 0x800000;
  Expr skipped = (size.bits() >> 23) - 118, shift = skipped & 31;
  auto getWord = [&](int number) {
    Expr word = shift.like(kTurnsPerRadian[number]);
    for (int first = 1; first <= 4; ++first)
      word = word.replacedIf((skipped >> 5).equals(first),
                             kTurnsPerRadian[first + number]);
    return word;
  };
  auto multiply = [&](int number) {
    // In two steps, since a shift by 32 is undefined.
    Expr word = (getWord(number) << shift) |
                ((getWord(number + 1) >> 1) >> (shift ^ 31));
    auto product = arith::MulUIExtendedOp::create(builder, mantissa, word);
    return std::pair(shift.like(product.getHigh()),
                     shift.like(product.getLow()));
  };
  auto [middleHigh, middleLow] = multiply(1);
  Expr low = middleLow + multiply(2).first;
  Expr high = multiply(0).second + middleHigh +
              shift.like(0).replacedIf(low < middleLow, 1);

  Expr quarters = (high + (1 << 29)) >> 30;
  Expr rest = ((high - (quarters << 30)).convert<arith::SIToFPOp>(f32) +
               ((low >> 8).convert<arith::SIToFPOp>(f32) * 0x1p-24)) *
              (pi * 0x1p-31);
  Expr isSmall = size < pi / 4;
  return {quarters.replacedIf(isSmall, 0),
          size.like(NAN)
              .replacedIf(size < HUGE_VAL, rest)
              .replacedIf(isSmall, size)};
}

static Expr getSine(Expr quarters, Expr rest) {
  Expr square = rest * rest;
  Expr sine = rest * square.evaluate(
                         {1, -1.0 / 6, 1.0 / 120, -1.0 / 5040, 1.0 / 362880});
  Expr cosine =
      square.evaluate({1, -1.0 / 2, 1.0 / 24, -1.0 / 720, 1.0 / 40320});
  return flipSign(cosine.replacedIf((quarters & 1).equals(0), sine),
                  quarters << 30);
}

static Expr expandTrigonometry(Operation *op, Expr x) {
  auto [quarters, rest] = reduceAngle(getSize(x));
  Expr sine = flipSign(getSine(quarters, rest), x.bits()),
       cosine = getSine(quarters + 1, rest);
  if (isa<math::TanOp>(op))
    return estimateQuotient(sine, cosine);
  return isa<math::SinOp>(op) ? sine : cosine;
}

/// Null for an op that stays. Vulkan leaves the root of a negative undefined.
static Value expand(Operation *op, Expr x, bool isCpu) {
  auto getRoot = [&] {
    Expr root = x.apply<math::SqrtOp>();
    return isCpu ? root : root.replacedIf(x < 0, NAN);
  };
  auto negate = [](Expr value) { return value.apply<arith::NegFOp>(); };
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](math::FloorOp) { return expandFloor(x); })
      .Case([&](math::CeilOp) {
        return flipSign(getSize(expandFloor(negate(x))), x.bits());
      })
      .Case([&](math::TruncOp) { return expandTrunc(x); })
      .Case([&](math::RoundOp) { return expandRound(x); })
      .Case([&](math::SqrtOp) { return getRoot(); })
      .Case([&](math::RsqrtOp) { return getRoot().estimateInverse(); })
      .Case([&](math::Exp2Op) { return expandExp2(x); })
      .Case([&](math::ExpM1Op) { return expandExpm1(x); })
      .Case([&](math::LogOp) { return expandLog(x, 1); })
      .Case([&](math::Log2Op) { return expandLog(x, ln2); })
      .Case([&](math::Log1pOp) { return expandLog1p(x); })
      .Case(
          [&](math::PowFOp pow) { return expandPow(x, x.like(pow.getRhs())); })
      .Case([&](math::ErfOp) { return expandErf(x); })
      .Case([&](math::TanhOp) { return expandTanh(x); })
      .Case<math::SinOp, math::CosOp, math::TanOp>(
          [&](auto) { return expandTrigonometry(op, x); })
      .Default(Value());
}

/// Replaces each function of f32 for which `expansion` gives a value.
static void expandEach(plan::VariantOp variant,
                       function_ref<Value(Operation *, Expr)> expansion) {
  variant.walk([&](Operation *op) {
    if (!isa<math::MathDialect>(op->getDialect()))
      return;
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    if (Expr x(builder, op->getOperand(0)); x.getElementType().isF32())
      if (Value value = expansion(op, x))
        IRRewriter(op).replaceOp(op, value);
  });
}

/// No device's own minimum or maximum has both NaN and -0 as MLIR does.
static void expandExtreme(arith::ArithFastMathInterface op) {
  if (auto flags = op.getFastMathFlagsAttr();
      flags && bitEnumContainsAny(flags.getValue(), arith::FastMathFlags::nnan))
    return;
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  if (Value value = chooseExtreme(builder, op, op->getOperands()))
    IRRewriter(op).replaceOp(op, value);
}

namespace {
struct ExpandFunctions : smalti::impl::ExpandFunctionsBase<ExpandFunctions> {
  void runOnOperation() override {
    plan::TargetAttr target = plan::findTarget(getOperation());
    bool isCpu = !target || target.isCpu();
    for (plan::VariantOp variant : plan::getVariants(getOperation())) {
      if (!variant.isTiled())
        continue;
      expandEach(variant,
                 [&](Operation *op, Expr x) { return expand(op, x, isCpu); });
      variant.walk(expandExtreme);
      // A GPU's own exp is good enough, and the others are built on it.
      expandEach(variant, [&](Operation *op, Expr x) {
        return isCpu && isa<math::ExpOp>(op) ? expandExp(x) : Value();
      });
    }
  }
};
} // namespace

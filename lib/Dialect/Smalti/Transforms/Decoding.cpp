// These formulas use only steps that a GPU can take on all the elements of a
// word at once.

#include "Decoding.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace smalti;
using namespace mlir::arith;

bool smalti::hasSmallZeroPoint(const Quantized &value) {
  Type type = value.getType().getElementType();
  if (!value.zeroPoint || !type.isInteger())
    return !value.zeroPoint;
  Type own = value.zeroPoint.getType().getElementType();
  auto [least, greatest] = getIntegerRange(type);
  auto [from, to] = getIntegerRange(own);
  if (auto splat = dyn_cast_if_present<IntegerAttr>(
          getSplatValue(value.zeroPoint.tensor)))
    from = to = own.isUnsignedInteger()
                    ? static_cast<int64_t>(splat.getValue().getZExtValue())
                    : splat.getValue().getSExtValue();
  return from >= least && to <= greatest;
}

/// `base` plus how far the integer lies above the least value of `type`, in
/// `width` bits. `base` has none of the bits that this takes.
static Expr countFromLeast(const Typed &x, Type type, unsigned width,
                           int64_t base) {
  Type wide = x.value.getBuilder().getIntegerType(width);
  int64_t offset = base - getIntegerRange(type).first;
  if (x.type == type)
    return x.value.convert<ExtUIOp>(wide) ^ offset;
  return (toI32(x) + offset).convert<TruncIOp>(wide);
}

/// The same for a zero point that may be absent.
static Expr countZero(Expr like, const std::optional<Typed> &zero, Type type,
                      int64_t base) {
  return zero ? countFromLeast(*zero, type,
                               like.getElementType().getIntOrFloatBitWidth(),
                               base)
              : like.like(base - getIntegerRange(type).first);
}

Expr smalti::decodeNibble(const Typed &x, const std::optional<Typed> &zero) {
  Expr count = countFromLeast(x, x.type, 8, 0);
  if (!zero && x.type.isUnsignedInteger())
    return count;
  // Around 128, no byte borrows from its neighbour.
  ImplicitLocOpBuilder &builder = count.getBuilder();
  Expr rest = count.like(0x80) - countZero(count, zero, x.type, 0);
  return Expr(builder,
              AddIOp::create(builder, count, rest, IntegerOverflowFlags::nuw)) ^
         0x80;
}

Expr smalti::decodeExactly(const Typed &x, const std::optional<Typed> &zero,
                           Type type, plan::TargetAttr target) {
  ImplicitLocOpBuilder &builder = x.value.getBuilder();
  if (x.type.isInteger() && target &&
      (type.isF16() ? target.has("float16")
                    : type.isF32() && target.hasExactHalves())) {
    Type half = builder.getF16Type();
    // From 1024, an f16's last bit counts ones.
    constexpr int64_t kBitsOf1024 = 0x6400;
    Expr bits = countFromLeast(x, x.type, 16, kBitsOf1024);
    return (bits.bitcast(half) -
            countZero(bits, zero, x.type, kBitsOf1024).bitcast(half))
        .convert<ExtFOp>(type);
  }
  // A zero point makes the conversion one that a GPU does the faster.
  Typed none{{builder, ConstantIntOp::create(builder, 0, 32)},
             builder.getI32Type()};
  Expr value = x.type.isInteger()
                   ? dequantize(x, {std::nullopt, zero.value_or(none)})
                   : toF32(x);
  if (type.isBF16())
    return (value.bits() >> 16)
        .convert<TruncIOp>(builder.getI16Type())
        .bitcast(type);
  return value.convert<TruncFOp>(type);
}

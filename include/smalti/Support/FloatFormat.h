#ifndef SMALTI_SUPPORT_FLOATFORMAT_H
#define SMALTI_SUPPORT_FLOATFORMAT_H

#include "smalti/Support/LLVM.h"

#include "mlir/IR/BuiltinTypes.h"

#include <cmath>

namespace smalti {

/// Adding this to an f32 below 2^22 leaves its nearest integer in the low bits.
inline constexpr float kRounder = 0x1.8p23F;
inline constexpr uint32_t kRounderBits = std::bit_cast<uint32_t>(kRounder);

/// The bits of a float type that has a sign and subnormals.
struct FloatFormat {
  explicit FloatFormat(Type type)
      : FloatFormat(cast<FloatType>(type).getFloatSemantics()) {}
  explicit FloatFormat(const llvm::fltSemantics &semantics)
      : width(static_cast<int>(APFloat::semanticsSizeInBits(semantics))),
        mantissa(static_cast<int>(APFloat::semanticsPrecision(semantics)) - 1),
        bias(1 - APFloat::semanticsMinExponent(semantics)),
        largest(APFloat::getLargest(semantics).convertToDouble()),
        largestBits(
            APFloat::getLargest(semantics).bitcastToAPInt().getZExtValue()),
        hasInfinity(APFloat::semanticsHasInf(semantics)),
        hasNaN(APFloat::semanticsHasNaN(semantics)) {}

  uint64_t getMagnitudeMask() const { return (uint64_t{1} << (width - 1)) - 1; }
  uint64_t getInfinityBits() const { return largestBits + 1; }
  uint64_t getQuietBit() const { return uint64_t{1} << (mantissa - 1); }
  double getSubnormalStep() const {
    return std::ldexp(1.0, 1 - bias - mantissa);
  }

  int width, mantissa, bias;
  double largest;
  uint64_t largestBits;
  bool hasInfinity, hasNaN;
};

} // namespace smalti

#endif // SMALTI_SUPPORT_FLOATFORMAT_H

#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Passes.h"
#include "smalti/Support/Expr.h"
#include "smalti/Support/FloatFormat.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/PatternMatch.h"

#include <numbers>

namespace smalti {
#define GEN_PASS_DEF_EXPANDFUNCTIONS
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;

/// A power of two times a Taylor series. Upstream's expansion would need libm
/// on a CPU without FMA. Results near the subnormals become zero.
static Expr expandExp(Expr x) {
  constexpr double kLeast = -86.6, kGreatest = 88.8, kLn2High = 0x1.63p-1;
  Expr bounded = x.atLeast(kLeast).atMost(kGreatest);
  Expr shifted = (bounded * std::numbers::log2e) + kRounder;
  Expr power = shifted - kRounder;
  // The first product is exact.
  Expr rest =
      bounded - (power * kLn2High) - (power * (std::numbers::ln2 - kLn2High));
  Expr half = ((shifted.bits() + 126) << 23).bitcast(x.getElementType());
  Expr twice = rest.evaluate({2, 2, 1, 1.0 / 3, 1.0 / 12, 1.0 / 60, 1.0 / 360});
  return (twice * half).replacedIf(x < kLeast, 0);
}

namespace {
struct ExpandFunctions : smalti::impl::ExpandFunctionsBase<ExpandFunctions> {
  void runOnOperation() override {
    for (plan::VariantOp variant : plan::getVariants(getOperation())) {
      variant.walk([&](math::ExpOp op) {
        ImplicitLocOpBuilder builder(op.getLoc(), op);
        if (Expr x(builder, op.getOperand());
            variant.isTiled() && x.getElementType().isF32())
          IRRewriter(op).replaceOp(op, Value(expandExp(x)));
      });
    }
  }
};
} // namespace

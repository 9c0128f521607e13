#include "Activations.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

using namespace smalti;

static Expr sigmoid(Expr x) {
  return (x.apply<arith::NegFOp>().apply<math::ExpOp>() + 1).estimateInverse();
}

/// The normal distribution's, by Abramowitz and Stegun's formula 7.1.26.
static Expr getCumulative(Expr x) {
  Expr t = ((x.apply<math::AbsFOp>() * (0.3275911 / std::numbers::sqrt2)) + 1)
               .estimateInverse();
  Expr tail = t.evaluate({0, 0.254829592, -0.284496736, 1.421413741,
                          -1.453152027, 1.061405429}) *
              ((x * x * -0.5).apply<math::ExpOp>() * 0.5);
  return (x.like(1) - tail).replacedIf(x < 0, tail);
}

Expr smalti::activate(UnaryKind kind, Expr x) {
  const double slope = 2 * std::sqrt(2 / std::numbers::pi);
  // Infinity times a gate of 0 would be NaN.
  auto gated = [&](Expr gate) { return x.atLeast(-0x1p60) * gate; };
  switch (kind) {
  case UnaryKind::Relu:
    return x.atLeast(0);
  case UnaryKind::Gelu:
    return gated(getCumulative(x));
  case UnaryKind::GeluTanh:
    return gated(sigmoid(x * (x * x).evaluate({slope, slope * 0.044715})));
  case UnaryKind::Silu:
    return gated(sigmoid(x));
  case UnaryKind::Sigmoid:
    return sigmoid(x);
  }
  llvm_unreachable("every kind is handled");
}

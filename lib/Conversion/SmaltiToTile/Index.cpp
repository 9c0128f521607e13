#include "Index.h"

#include "llvm/Support/MathExtras.h"

#include <numeric>

using namespace smalti;

Index::Index(AffineExpr expr) : symbolic(expr) {
  // MLIR keeps the constant term of a sum last.
  AffineExpr rest, last = expr;
  if (auto sum = dyn_cast<AffineBinaryOpExpr>(expr);
      sum && sum.getKind() == AffineExprKind::Add) {
    rest = sum.getLHS();
    last = sum.getRHS();
  }
  if (auto term = dyn_cast<AffineConstantExpr>(last)) {
    symbolic = rest;
    constant = term.getValue();
  }
}

AffineExpr Index::getExpr(MLIRContext *context) const {
  return symbolic ? symbolic + constant
                  : getAffineConstantExpr(constant, context);
}

int64_t Index::getKnownDivisor() const {
  return std::gcd(symbolic ? symbolic.getLargestKnownDivisor() : 0, constant);
}

namespace smalti {

Index operator+(Index a, Index b) {
  Index sum = a.symbolic ? a : b;
  sum.constant = 0;
  if (a.symbolic && b.symbolic)
    sum = Index(a.symbolic + b.symbolic);
  sum.constant += a.constant + b.constant;
  return sum;
}

Index operator*(Index a, Index b) {
  Index product;
  if (a.symbolic && b.symbolic)
    product = Index(a.symbolic * b.symbolic);
  if (a.symbolic)
    product = product + Index(a.symbolic * b.constant);
  if (b.symbolic)
    product = product + Index(b.symbolic * a.constant);
  return product + (a.constant * b.constant);
}

} // namespace smalti

/// The greatest value of an expression that is known to lie from 0 to that.
static std::optional<int64_t> findBound(AffineExpr expr) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  auto by = binary ? dyn_cast<AffineConstantExpr>(binary.getRHS()) : nullptr;
  if (!by || by.getValue() <= 0)
    return std::nullopt;
  if (expr.getKind() == AffineExprKind::Mod)
    return by.getValue() - 1;
  std::optional<int64_t> bound = findBound(binary.getLHS());
  if (bound && expr.getKind() == AffineExprKind::FloorDiv)
    return *bound / by.getValue();
  return std::nullopt;
}

/// Calls `visit` with each term of a sum, and its constant factor apart.
static void forEachTerm(AffineExpr expr, int64_t factor,
                        function_ref<void(AffineExpr, int64_t)> visit) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  auto by = binary ? dyn_cast<AffineConstantExpr>(binary.getRHS()) : nullptr;
  if (expr.getKind() == AffineExprKind::Add) {
    forEachTerm(binary.getLHS(), factor, visit);
    forEachTerm(binary.getRHS(), factor, visit);
  } else if (by && expr.getKind() == AffineExprKind::Mul) {
    forEachTerm(binary.getLHS(), factor * by.getValue(), visit);
  } else {
    visit(expr, factor);
  }
}

std::optional<std::pair<Index, Index>> Index::splitAt(int64_t divisor) const {
  Index quotient = llvm::divideFloorSigned(constant, divisor),
        remainder = llvm::mod(constant, divisor);
  int64_t reach = remainder.constant;
  forEachTerm(symbolic, 1, [&](AffineExpr term, int64_t factor) {
    if (factor % divisor == 0) {
      quotient = quotient + (Index(term) * (factor / divisor));
    } else if (auto bound = findBound(term); bound && factor > 0) {
      remainder = remainder + (Index(term) * factor);
      reach += *bound * factor;
    } else {
      reach = divisor;
    }
  });
  if (reach >= divisor || remainder.isConstant())
    return std::nullopt;
  return std::pair(quotient, remainder);
}

// The symbolic part moves in steps of some g that divides the divisor, so only
// the constant's multiples of g can affect it. Neighbours then share that part.

Index Index::floorDiv(int64_t divisor) const {
  int64_t whole = llvm::divideFloorSigned(constant, divisor);
  if (!symbolic)
    return whole;
  if (auto parts = splitAt(divisor))
    return parts->first;
  int64_t step = std::gcd(symbolic.getLargestKnownDivisor(), divisor);
  int64_t carried = llvm::mod(constant, divisor) / step * step;
  return Index((symbolic + carried).floorDiv(divisor)) + whole;
}

Index Index::mod(int64_t divisor) const {
  int64_t remainder = llvm::mod(constant, divisor);
  if (!symbolic)
    return remainder;
  if (auto parts = splitAt(divisor))
    return parts->second;
  int64_t step = std::gcd(symbolic.getLargestKnownDivisor(), divisor);
  return Index((symbolic + (remainder / step * step)) % divisor) +
         (remainder % step);
}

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

// The symbolic part moves in steps of some g that divides the divisor, so only
// the constant's multiples of g can affect it. Neighbours then share that part.

Index Index::floorDiv(int64_t divisor) const {
  int64_t whole = llvm::divideFloorSigned(constant, divisor);
  if (!symbolic)
    return whole;
  int64_t step = std::gcd(symbolic.getLargestKnownDivisor(), divisor);
  int64_t carried = llvm::mod(constant, divisor) / step * step;
  return Index((symbolic + carried).floorDiv(divisor)) + whole;
}

Index Index::mod(int64_t divisor) const {
  int64_t remainder = llvm::mod(constant, divisor);
  if (!symbolic)
    return remainder;
  int64_t step = std::gcd(symbolic.getLargestKnownDivisor(), divisor);
  return Index((symbolic + (remainder / step * step)) % divisor) +
         (remainder % step);
}

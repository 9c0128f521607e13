#ifndef SMALTI_LIB_CONVERSION_SMALTITOTILE_INDEX_H
#define SMALTI_LIB_CONVERSION_SMALTITOTILE_INDEX_H

#include "smalti/Support/LLVM.h"

#include "mlir/IR/AffineExpr.h"

namespace smalti {

/// An index in a kernel, as a symbolic part plus a constant. Keeping the two
/// apart shows which elements are neighbours and how they are aligned: with
/// `x = 16 * tile + 5`, `x.floorDiv(4)` is `4 * tile + 1` and `x.mod(4)` is 1.
class Index {
public:
  Index(int64_t constant = 0) : constant(constant) {}
  explicit Index(AffineExpr expr);

  bool isConstant() const { return !symbolic; }
  int64_t getConstant() const { return constant; }
  /// Null for a constant.
  AffineExpr getSymbolic() const { return symbolic; }
  AffineExpr getExpr(MLIRContext *context) const;
  /// The largest number known to divide the index, or 0 if the index is 0.
  int64_t getKnownDivisor() const;
  bool isMultipleOf(int64_t divisor) const {
    return getKnownDivisor() % divisor == 0;
  }

  friend Index operator+(Index a, Index b);
  friend Index operator*(Index a, Index b);
  friend Index operator-(Index a, Index b) { return a + (b * -1); }
  bool operator==(const Index &) const = default;

  Index floorDiv(int64_t divisor) const;
  Index ceilDiv(int64_t divisor) const {
    return (*this + (divisor - 1)).floorDiv(divisor);
  }
  Index mod(int64_t divisor) const;
  Index roundUp(int64_t multiple) const {
    return isMultipleOf(multiple) ? *this : ceilDiv(multiple) * multiple;
  }

private:
  /// The quotient and the remainder, if the terms that `divisor` does not
  /// divide are known to stay below it.
  std::optional<std::pair<Index, Index>> splitAt(int64_t divisor) const;

  AffineExpr symbolic;
  int64_t constant = 0;
};

} // namespace smalti

#endif // SMALTI_LIB_CONVERSION_SMALTITOTILE_INDEX_H

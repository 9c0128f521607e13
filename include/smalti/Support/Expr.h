#ifndef SMALTI_SUPPORT_EXPR_H
#define SMALTI_SUPPORT_EXPR_H

#include "smalti/Support/LLVM.h"

#include "mlir/IR/Builders.h"

namespace smalti {

/// A scalar or vector value with operators that build arith ops, so that a
/// formula reads as one: `(bits >> 16) & 0x7FFF`. A number takes the type of
/// the other operand. Integers are unsigned unless a name says otherwise, and a
/// comparison with NaN is false.
class Expr {
public:
  /// A value, or a number that has yet to get a type.
  class Operand {
  public:
    Operand(const Expr &expr) : value(expr) {}
    Operand(Value value) : value(value) {}
    template <std::integral Integer>
    Operand(Integer number)
        : integer(static_cast<int64_t>(number)),
          real(static_cast<double>(number)) {}
    Operand(double number)
        : integer(static_cast<int64_t>(number)), real(number) {}

  private:
    friend Expr;
    Value value;
    int64_t integer = 0;
    double real = 0;
  };

  Expr(ImplicitLocOpBuilder &builder, Value value)
      : builder(&builder), value(value) {}
  operator Value() const { return value; }

  ImplicitLocOpBuilder &getBuilder() const { return *builder; }
  Type getElementType() const;
  bool isFloat() const { return isa<FloatType>(getElementType()); }
  /// This value's type, with `element` for its elements.
  Type withElement(Type element) const;
  /// `operand` as a value of this one's type.
  Expr like(const Operand &operand) const;

  /// A one-operand op whose result has elements of type `element`.
  template <typename Op>
  Expr convert(Type element) const {
    if (element == getElementType())
      return *this;
    return {*builder, builder->createOrFold<Op>(withElement(element), value)};
  }
  /// An op on values of this type.
  template <typename Op, typename... Operands>
  Expr apply(const Operands &...others) const {
    return {*builder, builder->createOrFold<Op>(value, Value(like(others))...)};
  }
  Expr bitcast(Type element) const;
  /// The same bits as integers.
  Expr bits() const;

  Expr operator+(const Operand &other) const;
  Expr operator-(const Operand &other) const;
  Expr operator*(const Operand &other) const;
  Expr operator/(const Operand &other) const;
  Expr operator%(const Operand &other) const;
  Expr operator&(const Operand &other) const;
  Expr operator|(const Operand &other) const;
  Expr operator^(const Operand &other) const;
  Expr operator<<(const Operand &other) const;
  Expr operator>>(const Operand &other) const;
  Expr operator<(const Operand &other) const;
  Expr operator>(const Operand &other) const { return like(other) < *this; }
  Expr equals(const Operand &other) const;
  /// For integers known to be at least 0, where a signed test is the cheaper.
  Expr lessSigned(const Operand &other) const;
  Expr isNaN() const;

  /// The device's own reciprocal, which may be a few ULP off.
  Expr estimateInverse() const;
  /// The polynomial with these coefficients, the constant first.
  Expr evaluate(ArrayRef<double> coefficients) const;

  /// `then` where `condition` holds, and this value elsewhere.
  Expr replacedIf(Value condition, const Operand &then) const;
  /// A float NaN stays.
  Expr atMost(const Operand &limit) const;
  Expr atLeast(const Operand &limit) const;

private:
  ImplicitLocOpBuilder *builder;
  Value value;
};

/// A float minimum or maximum, in which -0 is below 0; null for any other op.
Value chooseExtreme(ImplicitLocOpBuilder &body, Operation *op,
                    ValueRange operands);

} // namespace smalti

#endif // SMALTI_SUPPORT_EXPR_H

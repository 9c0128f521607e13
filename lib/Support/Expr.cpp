#include "smalti/Support/Expr.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace smalti;
using namespace mlir::arith;

Type Expr::getElementType() const { return getElementTypeOrSelf(value); }

Type Expr::withElement(Type element) const {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.clone(element) : element;
}

Expr Expr::like(const Operand &operand) const {
  if (operand.value)
    return {*builder, operand.value};
  Type element = getElementType();
  TypedAttr attr;
  if (isFloat())
    attr = builder->getFloatAttr(element, operand.real);
  else if (element.isIndex())
    attr = builder->getIndexAttr(operand.integer);
  else
    attr = builder->getIntegerAttr(
        element, APInt(element.getIntOrFloatBitWidth(), operand.integer,
                       /*isSigned=*/true, /*implicitTrunc=*/true));
  if (auto vector = dyn_cast<VectorType>(value.getType()))
    attr = DenseElementsAttr::get(vector, Attribute(attr));
  return {*builder, ConstantOp::create(*builder, attr)};
}

Expr Expr::bitcast(Type element) const {
  return {*builder,
          builder->createOrFold<BitcastOp>(withElement(element), value)};
}

Expr Expr::bits() const {
  return bitcast(
      builder->getIntegerType(getElementType().getIntOrFloatBitWidth()));
}

Expr Expr::operator+(const Operand &other) const {
  return isFloat() ? apply<AddFOp>(other) : apply<AddIOp>(other);
}
Expr Expr::operator-(const Operand &other) const {
  return isFloat() ? apply<SubFOp>(other) : apply<SubIOp>(other);
}
Expr Expr::operator*(const Operand &other) const {
  return isFloat() ? apply<MulFOp>(other) : apply<MulIOp>(other);
}
Expr Expr::operator/(const Operand &other) const {
  return isFloat() ? apply<DivFOp>(other) : apply<DivUIOp>(other);
}
Expr Expr::operator%(const Operand &other) const {
  return apply<RemUIOp>(other);
}
Expr Expr::operator&(const Operand &other) const {
  return apply<AndIOp>(other);
}
Expr Expr::operator|(const Operand &other) const { return apply<OrIOp>(other); }
Expr Expr::operator^(const Operand &other) const {
  return apply<XOrIOp>(other);
}
Expr Expr::operator<<(const Operand &other) const {
  return apply<ShLIOp>(other);
}
Expr Expr::operator>>(const Operand &other) const {
  return apply<ShRUIOp>(other);
}

static Expr compare(const Expr &lhs, Value rhs, CmpFPredicate onFloats,
                    CmpIPredicate onIntegers) {
  ImplicitLocOpBuilder &builder = lhs.getBuilder();
  return {builder, lhs.isFloat()
                       ? builder.createOrFold<CmpFOp>(onFloats, lhs, rhs)
                       : builder.createOrFold<CmpIOp>(onIntegers, lhs, rhs)};
}

Expr Expr::operator<(const Operand &other) const {
  return compare(*this, like(other), CmpFPredicate::OLT, CmpIPredicate::ult);
}
Expr Expr::lessSigned(const Operand &other) const {
  return compare(*this, like(other), CmpFPredicate::OLT, CmpIPredicate::slt);
}
Expr Expr::equals(const Operand &other) const {
  return compare(*this, like(other), CmpFPredicate::OEQ, CmpIPredicate::eq);
}
Expr Expr::isNaN() const {
  return compare(*this, value, CmpFPredicate::UNO, CmpIPredicate::ne);
}

Expr Expr::estimateInverse() const {
  return {*builder,
          builder->createOrFold<DivFOp>(like(1), value, FastMathFlags::afn)};
}

Expr Expr::evaluate(ArrayRef<double> coefficients) const {
  Expr sum = like(coefficients.back());
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = {*builder,
           coefficient == 0
               ? Value(*this * sum)
               : AddFOp::create(*builder,
                                MulFOp::create(*builder, value, sum,
                                               FastMathFlags::contract),
                                like(coefficient), FastMathFlags::contract)};
  return sum;
}

Expr Expr::replacedIf(Value condition, const Operand &then) const {
  return {*builder,
          builder->createOrFold<SelectOp>(condition, like(then), value)};
}

Expr Expr::atMost(const Operand &limit) const {
  Expr bound = like(limit);
  return isFloat() ? replacedIf(*this > bound, bound) : apply<MinUIOp>(bound);
}

Expr Expr::atLeast(const Operand &limit) const {
  Expr bound = like(limit);
  return isFloat() ? replacedIf(*this < bound, bound) : apply<MaxUIOp>(bound);
}

Value smalti::chooseExtreme(ImplicitLocOpBuilder &body, Operation *op,
                            ValueRange operands) {
  bool isMaximum = isa<MaximumFOp, MaxNumFOp>(op);
  if (!isMaximum && !isa<MinimumFOp, MinNumFOp>(op))
    return nullptr;
  Expr a(body, operands[0]), b(body, operands[1]);
  Expr tied = isMaximum ? a.bits() & b.bits() : a.bits() | b.bits();
  bool keepsNaN = isa<MaximumFOp, MinimumFOp>(op);
  return b.replacedIf(isMaximum ? a > b : a < b, a)
      .replacedIf(a.equals(b), tied.bitcast(a.getElementType()))
      .replacedIf((keepsNaN ? a : b).isNaN(), a);
}

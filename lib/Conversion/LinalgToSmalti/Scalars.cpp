// The ops in the bodies of linalg ops, as scalar regions have them.

#include "Raising.h"
#include "smalti/Reference/ScalarEvaluator.h"
#include "smalti/Support/Expr.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace smalti;

static bool isNarrowFloat(Type type) {
  return isa<FloatType>(type) && type.getIntOrFloatBitWidth() < 32;
}

/// A copy of `op` with other operands and another type, folded if it can be.
static Value rebuild(ImplicitLocOpBuilder &body, Operation *op,
                     ValueRange operands, Type type) {
  Operation *copy = body.clone(*op);
  copy->setOperands(operands);
  copy->getResult(0).setType(type);
  SmallVector<Value> folded;
  if (failed(body.tryFold(copy, folded)) || folded.empty())
    return copy->getResult(0);
  copy->erase();
  return folded.front();
}

/// The op in terms of others, with an index as an i64; null for most ops.
static Value respell(ImplicitLocOpBuilder &body, Operation *op,
                     ValueRange operands, Type type) {
  auto get = [&](size_t number) { return Expr(body, operands[number]); };
  auto resize = [&](auto extension) -> Value {
    if (get(0).getElementType().getIntOrFloatBitWidth() >
        type.getIntOrFloatBitWidth())
      return get(0).convert<arith::TruncIOp>(type);
    return get(0).convert<decltype(extension)>(type);
  };
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](arith::IndexCastOp) { return resize(arith::ExtSIOp()); })
      .Case([&](arith::IndexCastUIOp) { return resize(arith::ExtUIOp()); })
      .Case([&](arith::ConstantOp constant) -> Value {
        if (!constant.getType().isIndex())
          return nullptr;
        return arith::ConstantIntOp::create(
            body, type, *getConstantIntValue(constant.getValue()));
      })
      .Case([&](math::AbsIOp) {
        return get(0).apply<arith::MaxSIOp>(get(0).like(0) - get(0));
      })
      .Case([&](math::FPowIOp) -> Value {
        Type f32 = body.getF32Type();
        if (type.isF64())
          return nullptr;
        return get(0)
            .convert<arith::ExtFOp>(f32)
            .apply<math::PowFOp>(get(1).convert<arith::SIToFPOp>(f32))
            .convert<arith::TruncFOp>(type);
      })
      .Default(Value());
}

Value smalti::raiseScalar(ImplicitLocOpBuilder &body, Operation *op,
                          ValueRange operands) {
  auto isScalar = [](Type type) {
    return getElementTypeOrSelf(type).isSignlessIntOrIndexOrFloat() &&
           !isa<VectorType>(type);
  };
  auto reject = [&](StringRef reason) {
    refuse(op) << reason;
    return Value();
  };
  if (op->getNumResults() != 1 || op->getNumRegions() != 0 ||
      !llvm::all_of(op->getOperandTypes(), isScalar) ||
      !isScalar(op->getResultTypes()[0]) || op->hasAttr("roundingmode") ||
      isa<math::FmaOp>(op))
    return reject("Smalti has no such op on elements");
  Type type = getElementTypeOrSelf(op->getResult(0));
  if (type.isIndex())
    type = body.getI64Type();
  if (Value same = respell(body, op, operands, type))
    return same;
  Type from = operands.empty() ? type : operands.back().getType();
  if (isa<arith::ExtUIOp, arith::UIToFPOp>(op) && from.isInteger(1)) {
    Expr zero(body, arith::ConstantOp::create(body, body.getZeroAttr(type)));
    return zero.replacedIf(operands[0], 1);
  }
  if (APInt divisor;
      isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(op) &&
      !(matchPattern(operands[1], m_ConstantInt(&divisor)) &&
        divisor.isStrictlyPositive()))
    return reject("it may trap unless its divisor is a constant above 0");
  bool onlyMoves =
      isa<arith::ConstantOp, arith::ExtFOp, arith::TruncFOp, arith::ExtSIOp,
          arith::ExtUIOp, arith::TruncIOp, arith::BitcastOp, arith::SelectOp>(
          op);
  if (isa<arith::SIToFPOp, arith::UIToFPOp>(op) && type.isBF16() &&
      from.getIntOrFloatBitWidth() > 16)
    return reject("convert the integer to f32 first");

  // For one op on narrower floats, rounding through f32 changes nothing.
  Type f32 = body.getF32Type();
  SmallVector<Value> wide(operands);
  for (Value &operand : wide)
    if (!onlyMoves && isNarrowFloat(operand.getType()))
      operand = Expr(body, operand).convert<arith::ExtFOp>(f32);
  Type wideType = !onlyMoves && isNarrowFloat(type) ? f32 : type;
  Value value = chooseExtreme(body, op, wide);
  if (!value)
    value = rebuild(body, op, wide, wideType);
  if (Operation *made = value.getDefiningOp();
      made && !isa<arith::ConstantOp>(made)) {
    if (!reference::ScalarEvaluator::canRun(made))
      return reject("Smalti has no such op on elements");
    if (!onlyMoves && (from.isF64() || type.isF64()))
      return reject("Smalti converts f64, but has no arithmetic on it");
  }
  return Expr(body, value).convert<arith::TruncFOp>(type);
}

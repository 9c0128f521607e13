// Tensors of i1 are stored as ui8. Kernels write 0 or 1, and take all but 0 for
// true.

#include "Raising.h"
#include "smalti/Support/Expr.h"

#include "mlir/IR/TypeUtilities.h"

using namespace smalti;

static bool holdsBooleans(Type type) {
  return isa<RankedTensorType>(type) && getElementTypeOrSelf(type).isInteger(1);
}

static Type asBytes(Type type) {
  if (!holdsBooleans(type))
    return type;
  return cast<RankedTensorType>(type).clone(
      IntegerType::get(type.getContext(), 8, IntegerType::Unsigned));
}

static void convertBody(MapOp op) {
  auto body = ImplicitLocOpBuilder::atBlockBegin(op.getLoc(), op.getBody());
  for (BlockArgument argument : op.getBody()->getArguments()) {
    if (!argument.getType().isInteger(1))
      continue;
    argument.setType(body.getI8Type());
    Value isSet = arith::CmpIOp::create(body, arith::CmpIPredicate::ne,
                                        argument, Expr(body, argument).like(0));
    argument.replaceAllUsesExcept(isSet, isSet.getDefiningOp());
  }
  if (!holdsBooleans(op.getType()))
    return;
  body.setInsertionPoint(&op.getBody()->back());
  Expr zero(body, arith::ConstantIntOp::create(body, 0, 8));
  op.getBody()->back().setOperand(
      0, zero.replacedIf(getYielded(op.getRegion()), 1));
}

void smalti::storeBooleansAsBytes(func::FuncOp function) {
  for (Value argument : function.getArguments())
    argument.setType(asBytes(argument.getType()));
  for (Operation &op : function.getOps()) {
    if (auto map = dyn_cast<MapOp>(op))
      convertBody(map);
    if (auto constant = dyn_cast<arith::ConstantOp>(op);
        constant && holdsBooleans(constant.getType()))
      if (auto flags = dyn_cast<DenseIntElementsAttr>(constant.getValue()))
        constant.setValueAttr(
            flags.mapValues(getElementTypeOrSelf(asBytes(flags.getType())),
                            [](const APInt &flag) { return flag.zext(8); }));
    for (Value result : op.getResults())
      result.setType(asBytes(result.getType()));
  }
  function.setType(FunctionType::get(
      function.getContext(), function.front().getArgumentTypes(),
      llvm::map_to_vector(function.getResultTypes(), asBytes)));
}

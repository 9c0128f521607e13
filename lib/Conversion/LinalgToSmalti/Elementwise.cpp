#include "Raising.h"
#include "smalti/Reference/ScalarEvaluator.h"
#include "smalti/Support/Expr.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace smalti;

static bool isNarrowFloat(Type type) {
  return isa<FloatType>(type) && type.getIntOrFloatBitWidth() < 32;
}

/// A float minimum or maximum, in which -0 is below 0; null for any other op.
static Value chooseExtreme(ImplicitLocOpBuilder &body, Operation *op,
                           ValueRange operands) {
  bool isMaximum = isa<arith::MaximumFOp, arith::MaxNumFOp>(op);
  if (!isMaximum && !isa<arith::MinimumFOp, arith::MinNumFOp>(op))
    return nullptr;
  Expr a(body, operands[0]), b(body, operands[1]);
  Expr tied = isMaximum ? a.bits() & b.bits() : a.bits() | b.bits();
  bool keepsNaN = isa<arith::MaximumFOp, arith::MinimumFOp>(op);
  return b.replacedIf(isMaximum ? a > b : a < b, a)
      .replacedIf(a.equals(b), tied.bitcast(a.getElementType()))
      .replacedIf((keepsNaN ? a : b).isNaN(), a);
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

Value smalti::raiseScalar(ImplicitLocOpBuilder &body, Operation *op,
                          ValueRange operands) {
  auto isScalar = [](Type type) {
    return getElementTypeOrSelf(type).isSignlessIntOrFloat() &&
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
  Type from = operands.empty() ? type : operands.back().getType();
  if (isa<arith::ExtUIOp, arith::UIToFPOp>(op) && from.isInteger(1)) {
    Expr zero(body, arith::ConstantOp::create(body, body.getZeroAttr(type)));
    return zero.replacedIf(operands[0], 1);
  }
  if (APInt divisor; isa<arith::DivSIOp, arith::DivUIOp>(op) &&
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
    if (!onlyMoves && std::max(from.getIntOrFloatBitWidth(),
                               type.getIntOrFloatBitWidth()) > 32)
      return reject("Smalti converts 64-bit elements, but has no arithmetic "
                    "on them");
  }
  return Expr(body, value).convert<arith::TruncFOp>(type);
}

namespace {

/// A map in the making, whose body stands for values of the old program.
class MapMaker {
public:
  MapMaker(ImplicitLocOpBuilder &builder, Operation *op,
           ArrayRef<OpFoldResult> sizes)
      : builder(builder), op(op), sizes(sizes) {}

  void read(Value element, Value tensor, AffineMap map) {
    elements.push_back(element);
    tensors.push_back(tensor);
    maps.push_back(map);
  }

  /// Has `element` stand for a scalar from outside.
  LogicalResult capture(Value element, Value scalar) {
    TypedAttr constant;
    if (Value tensor = getExtractedFrom(scalar))
      read(element, tensor, AffineMap::get(sizes.size(), 0, op->getContext()));
    else if (matchPattern(scalar, m_Constant(&constant)) &&
             constant.getType().isIntOrFloat())
      constants.emplace_back(element, constant);
    else
      return refuse(op) << "a scalar must be a constant, or be extracted from "
                           "a tensor of rank 0";
    return success();
  }

  /// The map that yields `yielded` after running `steps`, or null.
  Value finish(Type type, AffineMap resultMap, ArrayRef<Operation *> steps,
               Value yielded) {
    bool isRaised = true;
    auto buildBody = [&](ImplicitLocOpBuilder &body, ValueRange arguments) {
      IRMapping mapping;
      mapping.map(elements, arguments);
      for (auto [element, constant] : constants)
        mapping.map(element, arith::ConstantOp::create(body, constant));
      for (Operation *step : steps) {
        body.setLoc(step->getLoc());
        Value value = raiseScalar(
            body, step,
            llvm::map_to_vector(step->getOperands(), [&](Value operand) {
              return mapping.lookup(operand);
            }));
        isRaised = bool(value);
        if (!isRaised)
          return Value(arith::ConstantIntOp::create(body, 0, 32));
        mapping.map(step->getResult(0), value);
      }
      return mapping.lookup(yielded);
    };
    SmallVector<AffineMap> indexing(maps);
    indexing.push_back(resultMap);
    auto map =
        MapOp::create(builder, type, tensors, sizes, indexing, buildBody);
    if (!isRaised)
      return nullptr;
    eraseDeadOps(map);
    return succeeded(map.verifyRegions()) ? map.getResult() : Value();
  }

private:
  ImplicitLocOpBuilder &builder;
  Operation *op;
  SmallVector<OpFoldResult> sizes;
  SmallVector<Value> elements, tensors;
  SmallVector<AffineMap> maps;
  SmallVector<std::pair<Value, TypedAttr>> constants;
};

} // namespace

Raised smalti::raiseElementwise(ImplicitLocOpBuilder &builder,
                                linalg::LinalgOp op) {
  if (!llvm::all_of(op.getDpsInitsMutable(), [&](OpOperand &init) {
        return op.getMatchingIndexingMap(&init).isPermutation();
      }))
    return refuse(op) << "the map of each result must be a permutation";
  MapMaker maker(builder, op, getLoopSizes(builder, op));
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs()) {
    Value element = op.getMatchingBlockArgument(operand);
    AffineMap map = op.getMatchingIndexingMap(operand);
    if (element.use_empty())
      continue;
    if (!Layout::fromMap(map))
      return refuse(op) << "each axis of its maps must be one loop, a block of "
                           "one, or 0";
    if (!op.isScalar(operand))
      maker.read(element, operand->get(), map);
    else if (failed(maker.capture(element, operand->get())))
      return failure();
  }
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(op->getRegions(), captured);
  for (Value scalar : captured)
    if (failed(maker.capture(scalar, scalar)))
      return failure();

  SmallVector<Operation *> steps(
      llvm::make_pointer_range(op.getBlock()->without_terminator()));
  SmallVector<Value> results;
  for (OpResult result : op->getResults()) {
    results.push_back(maker.finish(
        result.getType(), op.getIndexingMapMatchingResult(result), steps,
        op.getBlock()->back().getOperand(result.getResultNumber())));
    if (!results.back())
      return failure();
  }
  return results;
}

Raised smalti::raiseMappable(ImplicitLocOpBuilder &builder, Operation *op) {
  SmallVector<OpFoldResult> sizes = getSizes(builder, op->getOperands().back());
  AffineMap identity = builder.getMultiDimIdentityMap(sizes.size());
  MapMaker maker(builder, op, sizes);
  for (Value operand : op->getOperands()) {
    if (isa<TensorType>(operand.getType()))
      maker.read(operand, operand, identity);
    else if (failed(maker.capture(operand, operand)))
      return failure();
  }
  Value map =
      maker.finish(op->getResultTypes()[0], identity, op, op->getResult(0));
  return only(map);
}

Raised smalti::raiseFill(ImplicitLocOpBuilder &builder, Operation *op,
                         Value scalar, ArrayRef<OpFoldResult> sizes) {
  MapMaker maker(builder, op, sizes);
  if (failed(maker.capture(scalar, scalar)))
    return failure();
  Value map =
      maker.finish(op->getResultTypes()[0],
                   builder.getMultiDimIdentityMap(sizes.size()), {}, scalar);
  return only(map);
}

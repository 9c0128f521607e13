#include "smalti/Dialect/Smalti/IR/Smalti.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace smalti;

Type smalti::getScalarType(Type type) {
  Type element = getElementTypeOrSelf(type);
  if (auto integer = dyn_cast<IntegerType>(element))
    return IntegerType::get(type.getContext(), integer.getWidth());
  return element;
}

void smalti::buildScalarRegion(Region &region, Location loc,
                               TypeRange arguments, ScalarBuilder body) {
  ImplicitLocOpBuilder builder(loc, loc.getContext());
  Block *block = builder.createBlock(&region);
  for (Type type : arguments)
    block->addArgument(getScalarType(type), loc);
  YieldOp::create(builder, body(builder, block->getArguments()));
}

Value smalti::inlineScalarRegion(OpBuilder &builder, Region &region,
                                 ValueRange arguments) {
  IRMapping mapping;
  mapping.map(region.getArguments(), arguments);
  for (Operation &op : region.front().without_terminator())
    builder.clone(op, mapping);
  return mapping.lookup(getYielded(region));
}

Value smalti::getYielded(Region &region) {
  return cast<YieldOp>(region.front().back()).getValue();
}

DenseSet<Value> smalti::findSources(Value value,
                                    function_ref<bool(Value)> isGiven) {
  DenseSet<Value> sources = {value};
  for (Operation &op : llvm::reverse(*value.getParentBlock()))
    if (op.getNumResults() == 1 && sources.contains(op.getResult(0)) &&
        !isGiven(op.getResult(0)))
      sources.insert_range(op.getOperands());
  return sources;
}

void smalti::extractScalarRegion(Value value, ValueRange given, Region &into) {
  auto isGiven = [&](Value other) { return llvm::is_contained(given, other); };
  DenseSet<Value> sources = findSources(value, isGiven);
  buildScalarRegion(
      into, value.getLoc(), given.getTypes(),
      [&](ImplicitLocOpBuilder &builder, ValueRange arguments) {
        IRMapping mapping;
        mapping.map(given, arguments);
        for (Operation &op : value.getParentBlock()->without_terminator())
          if (sources.contains(op.getResult(0)) && !isGiven(op.getResult(0)))
            builder.clone(op, mapping);
        return mapping.lookup(value);
      });
}

bool smalti::isIdentity(Region &region) {
  return region.getNumArguments() == 1 &&
         getYielded(region) == region.getArgument(0);
}

Value smalti::buildIdentity(ImplicitLocOpBuilder &, ValueRange arguments) {
  return arguments.front();
}

Value smalti::widenFactor(ImplicitLocOpBuilder &builder, Value factor,
                          Type element) {
  if (getElementTypeOrSelf(factor) == element)
    return factor;
  auto vector = dyn_cast<VectorType>(factor.getType());
  Type type = vector ? vector.clone(element) : element;
  if (isa<FloatType>(getElementTypeOrSelf(factor)))
    return arith::ExtFOp::create(builder, type, factor);
  if (isa<FloatType>(element))
    return arith::SIToFPOp::create(builder, type, factor);
  return arith::ExtSIOp::create(builder, type, factor);
}

bool smalti::widens(Region &region) {
  return region.getNumArguments() != 0 &&
         getYielded(region).getType().getIntOrFloatBitWidth() >
             region.getArgument(0).getType().getIntOrFloatBitWidth();
}

TypedAttr smalti::getSplatValue(Value tensor) {
  SplatElementsAttr splat;
  if (matchPattern(tensor, m_Constant(&splat))) {
    auto value = dyn_cast<TypedAttr>(splat.getSplatValue<Attribute>());
    if (auto integer = dyn_cast_if_present<IntegerAttr>(value);
        integer && integer.getType().isInteger())
      return IntegerAttr::get(getScalarType(value.getType()),
                              integer.getValue());
    return value;
  }
  TypedAttr value;
  auto fill = tensor.getDefiningOp<MapOp>();
  if (fill && !fill.getRows() &&
      !cast<FormOp>(*fill).getResultLayout().hasPadding(fill.getStaticSizes()))
    matchPattern(getYielded(fill.getRegion()), m_Constant(&value));
  return value;
}

bool smalti::holdsZeros(Value tensor) {
  TypedAttr splat = getSplatValue(tensor);
  return splat && (matchPattern(splat, m_Zero()) ||
                   matchPattern(splat, m_AnyZeroFloat()));
}

MapOp smalti::buildFill(OpBuilder &builder, Location loc, RankedTensorType type,
                        ArrayRef<OpFoldResult> sizes, TypedAttr value) {
  return MapOp::create(builder, loc, type, ValueRange(), sizes,
                       builder.getMultiDimIdentityMap(type.getRank()),
                       [&](ImplicitLocOpBuilder &body, ValueRange) {
                         return arith::ConstantOp::create(body, value);
                       });
}

void smalti::eraseDeadOps(Operation *root) {
  root->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != root && isOpTriviallyDead(op))
      op->erase();
  });
}

#include "MapBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace smalti;

Indexed smalti::indexParameter(Parameter parameter, AffineMap map) {
  return {
      parameter.tensor,
      composeIndexing(
          parameter.getLayout(map.getNumResults())->getMap(map.getContext()),
          map)};
}

RegionBuilder::RegionBuilder(Location loc) : body(loc, loc.getContext()) {
  body.createBlock(&region);
}

Typed RegionBuilder::read(Indexed input) {
  Type type = getElementTypeOrSelf(input.tensor);
  inputs.push_back(input);
  return {{body, region.addArgument(getScalarType(type), body.getLoc())}, type};
}

ScalarParameters RegionBuilder::readParameters(const Quantized &value,
                                               AffineMap map) {
  auto readOne = [&](Parameter parameter) -> std::optional<Typed> {
    if (!parameter)
      return std::nullopt;
    TypedAttr splat = getSplatValue(parameter.tensor);
    // A constant of several elements still has its shape checked at run time.
    RankedTensorType type = parameter.getType();
    if (splat && (value.getType().hasStaticShape() ||
                  (type.hasStaticShape() && type.getNumElements() == 1)))
      return Typed{{body, arith::ConstantOp::create(body, splat)},
                   type.getElementType()};
    return read(indexParameter(parameter, map));
  };
  return {readOne(value.scale), readOne(value.zeroPoint)};
}

Expr RegionBuilder::dequantize(const Quantized &value, Indexed indexed) {
  Typed element = read(indexed);
  return smalti::dequantize(element, readParameters(value, indexed.map));
}

Expr RegionBuilder::getI32(int64_t number) {
  return {body, arith::ConstantIntOp::create(body, static_cast<int32_t>(number),
                                             /*width=*/32)};
}

void RegionBuilder::yield(Value value, Region &into) {
  YieldOp::create(body, value);
  into.takeBody(region);
}

Indexed MapBuilder::broadcast(Value tensor) const {
  auto rank = static_cast<unsigned>(type.getRank());
  return broadcastAlong(tensor, llvm::to_vector(llvm::seq(rank)), rank);
}

Value MapBuilder::readRandom(Value seed) {
  if (!seed)
    return nullptr;
  isRandom = true;
  inputs.push_back(broadcast(seed));
  return region.addArgument(body.getI32Type(), body.getLoc());
}

Value MapBuilder::finish(Value yielded, ArrayRef<Indexed> shaped) {
  YieldOp::create(body, yielded);
  SmallVector<Value> tensors;
  SmallVector<AffineMap> maps;
  for (auto [tensor, map] : inputs) {
    tensors.push_back(tensor);
    maps.push_back(map);
  }
  maps.push_back(outer.getMultiDimIdentityMap(type.getRank()));
  return MapOp::create(
      outer, type, tensors, inferSizes(outer, shaped, type, maps.back()), maps,
      [&](ImplicitLocOpBuilder &builder, ValueRange arguments) {
        return inlineScalarRegion(builder, region, arguments);
      },
      isRandom);
}

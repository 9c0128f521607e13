// The elementwise ops as maps.

#include "Activations.h"
#include "MapBuilder.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace smalti;

Value smalti::reduce(ImplicitLocOpBuilder &builder,
                     const Reordering &reordering) {
  const auto &[source, result, sum, seed, rounding] = reordering;
  MapBuilder map(builder, result.getType());
  Indexed input = map.align(source.tensor);
  Type type = result.getType().getElementType();
  if (reordering.copiesBits())
    return map.finish(map.read(input).value, {input});
  if (reordering.isConversion()) {
    Typed element = map.read(input);
    return map.finish(convert(element, type, rounding, map.readRandom(seed)),
                      {input});
  }

  Expr value = map.dequantize(source, input);
  if (sum.tensor)
    value = value + map.dequantize(sum, map.align(sum.tensor));
  ScalarParameters parameters = map.readParameters(result, input.map);
  return map.finish(
      quantize(value, parameters, type, rounding, map.readRandom(seed)),
      {input});
}

static Expr combine(BinaryKind kind, Expr a, Expr b) {
  switch (kind) {
  case BinaryKind::Add:
    return a + b;
  case BinaryKind::Sub:
    return a - b;
  case BinaryKind::Mul:
    return a * b;
  case BinaryKind::Div:
    return a / b;
  case BinaryKind::Min:
    return a.atMost(b).replacedIf(b.isNaN(), b);
  case BinaryKind::Max:
    return a.atLeast(b).replacedIf(b.isNaN(), b);
  }
  llvm_unreachable("every kind is handled");
}

Value smalti::reduce(ImplicitLocOpBuilder &builder, BinaryOp op) {
  MapBuilder map(builder, op.getType());
  Indexed lhs = map.broadcast(op.getLhs()), rhs = map.broadcast(op.getRhs());
  Expr a = map.dequantize({op.getLhs(), op.getLhsFrom()}, lhs);
  Expr b = map.dequantize({op.getRhs(), op.getRhsFrom()}, rhs);
  if (op.getAlpha())
    b = b * op.getAlphaAttr().getValueAsDouble();
  Expr value = combine(op.getKind(), a, b);
  if (op.getAtLeast())
    value = value.atLeast(op.getAtLeastAttr().getValueAsDouble());
  if (op.getAtMost())
    value = value.atMost(op.getAtMostAttr().getValueAsDouble());
  ScalarParameters parameters =
      map.readParameters({op, op.getTo()}, map.align(op).map);
  return map.finish(quantize(value, parameters, op.getType().getElementType(),
                             Rounding::of(op)),
                    {lhs, rhs});
}

Value smalti::reduce(ImplicitLocOpBuilder &builder, UnaryOp op) {
  MapBuilder map(builder, op.getType());
  Indexed input = map.align(op.getSource());
  Expr value = activate(op.getKind(),
                        map.dequantize({op.getSource(), op.getFrom()}, input));
  ScalarParameters parameters = map.readParameters({op, op.getTo()}, input.map);
  return map.finish(quantize(value, parameters, op.getType().getElementType(),
                             Rounding::of(op)),
                    {input});
}

/// The greatest of 0 and `measure` of each element, in each block of `layout`.
static Value findMaxima(ImplicitLocOpBuilder &builder, Value source,
                        const Layout &layout,
                        function_ref<Expr(Expr)> measure) {
  auto type = cast<RankedTensorType>(source.getType());
  unsigned rank = type.getRank();
  auto op = MapOp::create(
      builder,
      RankedTensorType::get(layout.getPhysicalShape(type.getShape()),
                            builder.getF32Type()),
      source, getSizes(builder, source),
      {builder.getMultiDimIdentityMap(rank),
       layout.getMap(builder.getContext())},
      [&](ImplicitLocOpBuilder &body, ValueRange element) {
        Expr most = measure(
            dequantize({{body, element[0]}, type.getElementType()}, {}));
        if (rank > 0)
          most = {body, ReduceOp::create(body, ReduceKind::MaxNum, most)};
        return most.like(0).replacedIf(most > 0, most);
      });
  if (rank > 0)
    op.setRows(llvm::map_to_vector(llvm::seq(rank), [&](unsigned dim) {
      return layout.uses(dim) ? layout.getPadMultiple(dim) : 0;
    }));
  return op;
}

SmallVector<Value> smalti::reduce(ImplicitLocOpBuilder &builder,
                                  DynamicQuantizeOp op) {
  Reordering reordering(op);
  Quantized &result = reordering.result;
  Layout blocks = *result.scale.getLayout(result.getType().getRank());
  Type type = result.getType().getElementType();
  Type scaleType = result.scale.getType().getElementType();
  auto find = [&](function_ref<Expr(Expr)> measure) {
    return findMaxima(builder, op.getSource(), blocks, measure);
  };

  MapBuilder scale(builder, op.getScale().getType());
  if (!op.getZeroPoint()) {
    Indexed magnitudes =
        scale.align(find([](Expr x) { return x.apply<math::AbsFOp>(); }));
    double top =
        type.isInteger()
            ? static_cast<double>(reordering.rounding.getRange(type).second)
            : FloatFormat(type).largest;
    result.scale.tensor =
        scale.finish(chooseScale(scale.read(magnitudes).value, top, scaleType),
                     {magnitudes});
    return {reduce(builder, reordering), result.scale.tensor};
  }

  auto [least, greatest] = reordering.rounding.getRange(type);
  Indexed above = scale.align(find([](Expr x) { return x; }));
  Indexed below =
      scale.align(find([](Expr x) { return x.apply<arith::NegFOp>(); }));
  Expr top = scale.read(above).value;
  result.scale.tensor = scale.finish(
      chooseScale(top + scale.read(below).value,
                  static_cast<double>(greatest - least), scaleType),
      {above});

  MapBuilder zero(builder, op.getZeroPoint().getType());
  Expr depth = zero.read(below).value;
  Expr steps =
      depth / dequantize(zero.read(zero.align(result.scale.tensor)), {});
  result.zeroPoint.tensor = zero.finish(
      quantize(steps + least, {}, type, reordering.rounding), {below});
  return {reduce(builder, reordering), result.scale.tensor,
          result.zeroPoint.tensor};
}

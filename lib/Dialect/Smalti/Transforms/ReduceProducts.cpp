// A product as a plain contraction, and a map that finishes its sums. Fusion
// then makes one kernel of the two.
//
// Integer factors are signed bytes, so zero points come off afterwards:
//
//   sum((a - za)(b - zb)) = sum(ab) - za sum(b) - zb (sum(a) - K za)
//
// The sums of one side are products with ones. Those of weights run only once.

#include "Decoding.h"
#include "MapBuilder.h"
#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Dialect/Smalti/Transforms/Stages.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace smalti;

namespace {

/// One side of a product, with its parameters split by where they apply.
struct Operand {
  Operand(const Quantized &value, AffineMap map)
      : value(value), map(map), inside(value.tensor, nullptr),
        outside(value.tensor, nullptr) {}

  Type getElement() const { return value.getType().getElementType(); }
  Indexed getIndexed() const { return {value.tensor, map}; }
  bool variesAlongK(Parameter parameter) const {
    return parameter && indexParameter(parameter, map)
                            .map.isFunctionOfDim(map.getNumDims() - 1);
  }
  /// What making the factor signed takes off the zero point.
  int64_t getShift() const {
    return getElement().isUnsignedInteger(8) ? 128 : 0;
  }
  /// Whether the sums have yet to be corrected for a zero point.
  bool needsCorrection() const {
    if (!outside.zeroPoint)
      return getShift() != 0;
    auto splat = dyn_cast_if_present<IntegerAttr>(
        getSplatValue(outside.zeroPoint.tensor));
    bool isSigned =
        !outside.zeroPoint.getType().getElementType().isUnsignedInteger();
    return !splat || (isSigned && splat.getValue().isNegative()) ||
           splat.getValue().getZExtValue() != static_cast<uint64_t>(getShift());
  }

  Quantized value;
  AffineMap map;
  /// Those in the factor's region, and those in the map after the sum.
  Quantized inside, outside;
  /// A scale that the contraction applies.
  Parameter groupScale;
};

class ProductBuilder {
public:
  /// The loops end in M, N and K, and index a result of `type` by `resultMap`.
  ProductBuilder(ImplicitLocOpBuilder &builder, Operand lhs, Operand rhs,
                 RankedTensorType type, AffineMap resultMap, ConfigAttr config)
      : builder(builder), operands{lhs, rhs}, type(type), resultMap(resultMap),
        config(config),
        target(plan::findTarget(builder.getInsertionBlock()->getParentOp())) {
    isInteger = lhs.getElement().isInteger() && placeIntegerParameters();
    if (!isInteger)
      llvm::for_each(operands,
                     [&](Operand &side) { placeFloatParameters(side); });

    // Sizes that come from weights are known when those are bound.
    SmallVector<Indexed> shaped = {lhs.getIndexed(), rhs.getIndexed()};
    if (getStage(rhs.value.tensor) < getStage(lhs.value.tensor))
      std::swap(shaped[0], shaped[1]);
    sizes = inferSizes(builder, shaped, type, resultMap);
  }

  /// The sums, less their zero points: an i32, or an f32 that has had the
  /// scales of groups.
  Expr readSums(MapBuilder &map, bool allowsHalfSums = false) {
    ContractionOp product = multiply(&operands[0], &operands[1]);
    product.setHalfSums(allowsHalfSums);
    product.setConfigAttr(config);
    sums = map.align(product);
    Expr sum = map.read(sums).value;
    if (!isInteger)
      return sum;

    auto readSum = [&](const Operand *lhs, const Operand *rhs) {
      ContractionOp op = multiply(lhs, rhs);
      return map.read({op, dropK(cast<FormOp>(*op).getMaps().back())}).value;
    };
    const auto &[lhs, rhs] = operands;
    std::optional<Expr> lhsZero = readZero(map, lhs),
                        rhsZero = readZero(map, rhs);
    if (lhsZero)
      sum = sum - (readSum(nullptr, &rhs) *
                   lhsZero->convert<arith::SIToFPOp>(sum.getElementType()));
    if (!rhsZero)
      return sum;
    Expr rows = readSum(&lhs, nullptr);
    if (std::optional<int64_t> k = getConstantIntValue(sizes.back()); lhsZero)
      rows =
          rows - (*lhsZero * (k ? map.getI32(*k) : readSum(nullptr, nullptr)));
    return sum - (*rhsZero * rows);
  }

  /// The contraction that `readSums` read.
  Indexed getSums() const { return sums; }

  /// The scales that the sums have yet to get.
  SmallVector<Indexed, 2> getScales() const {
    SmallVector<Indexed, 2> scales;
    for (const Operand &side : operands)
      if (side.outside.scale)
        scales.push_back(indexParameter(side.outside.scale, dropK(side.map)));
    return scales;
  }

  /// Their product.
  std::optional<Expr> readScale(RegionBuilder &map) const {
    std::optional<Expr> product;
    for (const Operand &side : operands) {
      std::optional<Typed> scale =
          map.readParameters({side.value.tensor, side.outside.scale, {}},
                             dropK(side.map))
              .scale;
      if (scale)
        product = product ? *product * toF32(*scale) : toF32(*scale);
    }
    return product;
  }

private:
  /// False if the parameters can only be applied to floats.
  bool placeIntegerParameters() {
    bool hasGroups = false;
    for (Operand &side : operands) {
      const auto &[tensor, scale, zero] = side.value;
      if (side.getElement().isInteger(4) && hasSmallZeroPoint(side.value))
        side.inside.zeroPoint = zero;
      else if (side.variesAlongK(zero))
        return false;
      else
        side.outside.zeroPoint = zero;
      (side.variesAlongK(scale) ? side.groupScale : side.outside.scale) = scale;
      hasGroups |= bool(side.groupScale);
    }
    const auto &[lhs, rhs] = operands;
    return !hasGroups || (llvm::all_of(operands, suitsIntegerGroups) &&
                          !rhs.needsCorrection() &&
                          !(lhs.groupScale && lhs.needsCorrection()));
  }

  static bool suitsIntegerGroups(const Operand &side) {
    if (!side.groupScale)
      return !side.getElement().isInteger(16);
    Layout layout =
        *Layout::fromMap(indexParameter(side.groupScale, side.map).map);
    return !side.getElement().isInteger(16) &&
           layout.getPadMultiple(layout.getRank() - 1) % kIntegerGroupUnit == 0;
  }

  static bool decodesExactly(const Operand &side) {
    return hasSmallZeroPoint(side.value) && !side.getElement().isInteger(16);
  }

  static void placeFloatParameters(Operand &side) {
    side = Operand(side.value, side.map);
    if (!decodesExactly(side)) {
      side.inside = side.value;
      return;
    }
    const auto &[tensor, scale, zero] = side.value;
    side.inside.zeroPoint = zero;
    (side.variesAlongK(scale) ? side.groupScale : side.outside.scale) = scale;
  }

  /// Weights take the activations' type where there are matrices of it.
  Type getDecodedType() const {
    Type lhs = operands[0].getElement();
    bool isKept =
        (lhs.isF16() || lhs.isBF16()) &&
        (!target || !target.getMatrixShapes(lhs, builder.getF32Type()).empty());
    return isKept ? lhs : builder.getF32Type();
  }

  Expr buildFactor(RegionBuilder &region, const Operand &side) const {
    Typed x = region.read(side.getIndexed());
    ScalarParameters parameters = region.readParameters(side.inside, side.map);
    if (isInteger)
      return x.type.isInteger(4) ? decodeNibble(x, parameters.zeroPoint)
                                 : x.value ^ side.getShift();
    if (!decodesExactly(side))
      return dequantize(x, parameters)
          .convert<arith::TruncFOp>(getDecodedType());
    if (!x.type.isInteger() && x.type.getIntOrFloatBitWidth() >= 16)
      return x.value;
    return decodeExactly(x, parameters.zeroPoint, getDecodedType(), target);
  }

  /// For a CPU's ukernels, which decode such integers themselves.
  IntegerAttr findFlip(const Operand *side) const {
    if (!side || !target || !target.isCpu() ||
        !side->getElement().isInteger() || side->getElement().isInteger(16) ||
        (!isInteger && !decodesExactly(*side)))
      return nullptr;
    return builder.getI64IntegerAttr(
        -getIntegerRange(side->getElement()).first);
  }

  /// A null side is all ones, and the result has size 1 where only it varies.
  ContractionOp multiply(const Operand *lhs, const Operand *rhs) {
    std::array<Region, 2> regions;
    std::array<SmallVector<Value>, 2> tensors;
    SmallVector<AffineMap> maps;
    for (auto [side, body, own] :
         llvm::zip_equal(std::array{lhs, rhs}, regions, tensors)) {
      RegionBuilder region(builder.getLoc());
      region.yield(side ? buildFactor(region, *side)
                        : region.read(getOnes()).value,
                   body);
      SmallVector<Indexed> inputs(region.getInputs());
      if (side && side->groupScale)
        inputs.push_back(indexParameter(side->groupScale, side->map));
      for (auto [tensor, map] : inputs) {
        own.push_back(tensor);
        maps.push_back(map);
      }
    }

    SmallVector<OpFoldResult> loops = sizes;
    SmallVector<int64_t> shape(type.getShape());
    AffineMap map = resultMap;
    if (!lhs || !rhs)
      std::tie(map, shape) = keepUsedLoops(maps, loops);
    maps.push_back(map);

    bool lhsIsScaled = lhs && lhs->groupScale,
         rhsIsScaled = rhs && rhs->groupScale;
    Type sum = isInteger && !lhsIsScaled && !rhsIsScaled
                   ? Type(builder.getI32Type())
                   : builder.getF32Type();
    auto [staticSizes, dynamicSizes] = decomposeMixedValues(loops);
    auto op = ContractionOp::create(
        builder, RankedTensorType::get(shape, sum), tensors[0], tensors[1],
        /*copy=*/nullptr, ValueRange(), dynamicSizes, staticSizes,
        builder.getAffineMapArrayAttr(maps), lhsIsScaled, rhsIsScaled,
        /*half_sums=*/false, findFlip(rhs), /*config=*/nullptr,
        /*narrow=*/nullptr);
    op.getLhs().takeBody(regions[0]);
    op.getRhs().takeBody(regions[1]);
    buildScalarRegion(op.getEpilogue(), op.getLoc(), sum, buildIdentity);
    return op;
  }

  /// Shrinks the loops that no input uses to 1, and gives the result's map and
  /// shape over those.
  std::pair<AffineMap, SmallVector<int64_t>>
  keepUsedLoops(ArrayRef<AffineMap> inputs, SmallVector<OpFoldResult> &loops) {
    llvm::SmallBitVector unused = getUnusedDimsBitVector(inputs);
    unused.reset(loops.size() - 1);
    for (unsigned dim : unused.set_bits())
      loops[dim] = builder.getIndexAttr(1);
    Layout full = *Layout::fromMap(resultMap);
    SmallVector<Layout::Factor> factors(full.getFactors());
    for (Layout::Factor &factor : factors)
      if (factor.dim != Layout::kNoDim && unused[factor.dim])
        factor = {Layout::kNoDim, 1, 1};
    Layout layout(loops.size(), factors);
    return {layout.getMap(builder.getContext()),
            layout.getPhysicalShape(decomposeMixedValues(loops).first)};
  }

  Indexed getOnes() {
    auto ones = DenseElementsAttr::get(
        RankedTensorType::get({}, builder.getI8Type()), int8_t{1});
    return {arith::ConstantOp::create(builder, ones),
            AffineMap::get(sizes.size(), 0, builder.getContext())};
  }

  /// `map` as the map after the sum uses it. A sum of one side has the result's
  /// own axes, with 0 for those that it lacks.
  AffineMap dropK(AffineMap map) const {
    SmallVector<AffineExpr> axes;
    if (!resultMap.isProjectedPermutation()) {
      for (auto [axis, expr] : llvm::enumerate(map.getResults()))
        axes.push_back(expr == 0 ? expr : builder.getAffineDimExpr(axis));
      return AffineMap::get(type.getRank(), 0, axes, builder.getContext());
    }
    return composeIndexing(map,
                           inverseAndBroadcastProjectedPermutation(resultMap));
  }

  std::optional<Expr> readZero(MapBuilder &map, const Operand &side) const {
    if (!side.needsCorrection())
      return std::nullopt;
    std::optional<Typed> zero =
        map.readParameters({side.value.tensor, {}, side.outside.zeroPoint},
                           dropK(side.map))
            .zeroPoint;
    return (zero ? toI32(*zero) : map.getI32(0)) - side.getShift();
  }

  ImplicitLocOpBuilder &builder;
  std::array<Operand, 2> operands;
  RankedTensorType type;
  AffineMap resultMap;
  ConfigAttr config;
  plan::TargetAttr target;
  bool isInteger;
  SmallVector<OpFoldResult> sizes;
  Indexed sums;
};

} // namespace

/// `fl(fl(sa * sb) / sy)`, or nothing if there are no scales. It is worked out
/// ahead of the calls where that saves a division for each element.
static std::optional<Expr> readMultiplier(ImplicitLocOpBuilder &builder,
                                          MapBuilder &map, MatmulOp op,
                                          const ProductBuilder &product) {
  Quantized result(op, Quantized(op, op.getTo()).scale, {});
  AffineMap identity = map.align(op).map;
  auto compute = [&](MapBuilder &into) {
    std::optional<Expr> scale = product.readScale(into);
    std::optional<Typed> to = into.readParameters(result, identity).scale;
    if (!to)
      return scale;
    Expr divisor = toF32(*to);
    return std::optional(scale.value_or(divisor.like(1)) / divisor);
  };
  if (!result.scale)
    return compute(map);

  SmallVector<Indexed> scales(product.getScales());
  scales.push_back(indexParameter(result.scale, identity));
  SmallVector<int64_t> shape(op.getType().getShape());
  for (unsigned dim :
       getUnusedDimsBitVector(llvm::map_to_vector(scales, [](Indexed scale) {
         return scale.map;
       })).set_bits())
    shape[dim] = 1;
  if (!ShapedType::isStaticShape(shape) || llvm::product_of(shape) == 1 ||
      llvm::any_of(scales, [](Indexed scale) {
        return getStage(scale.tensor) == Stage::Call;
      }))
    return compute(map);
  MapBuilder ahead(builder, RankedTensorType::get(shape, builder.getF32Type()));
  return map.read(map.broadcast(ahead.finish(*compute(ahead), {}))).value;
}

static ProductBuilder describe(ImplicitLocOpBuilder &builder, MatmulOp op) {
  unsigned rank = op.getType().getRank() + 1;
  unsigned m = rank - 3, n = rank - 2, k = rank - 1;
  auto index = [&](Side side, unsigned row, unsigned column,
                   bool isTransposed) {
    if (isTransposed)
      std::swap(row, column);
    auto dims = llvm::to_vector(llvm::seq(m));
    dims.append({row, column});
    // Only the batch broadcasts: a K of 1 must meet a K of 1.
    Quantized value = op.getQuantized(side);
    SmallVector<AffineExpr> axes(
        broadcastAlong(value.tensor, dims, rank).map.getResults().drop_back(2));
    axes.append(
        {builder.getAffineDimExpr(row), builder.getAffineDimExpr(column)});
    return Operand(value, AffineMap::get(rank, 0, axes, op.getContext()));
  };
  return {builder,
          index(Side::Lhs, m, k, op.getTransposeLhs()),
          index(Side::Rhs, k, n, op.getTransposeRhs()),
          op.getType(),
          builder.getMultiDimIdentityMap(rank).dropResult(k),
          op.getConfigAttr()};
}

Value smalti::reduce(ImplicitLocOpBuilder &builder, MatmulOp op) {
  ProductBuilder product = describe(builder, op);
  MapBuilder map(builder, op.getType());
  Expr value = product.readSums(map, op.getAccumulate().has_value());
  std::optional<Typed> bias;
  if (op.getUsedBias())
    bias = map.read(map.broadcast(op.getBias()));
  if (bias && bias->type.isInteger())
    value = value + std::exchange(bias, std::nullopt)->value;
  Type type = op.getType().getElementType();
  if (type.isInteger(32))
    return map.finish(value, product.getSums());

  value = value.convert<arith::SIToFPOp>(builder.getF32Type());
  Quantized result(op, op.getTo());
  bool requantizes =
      op.hasExactSums() && type.isInteger() && !op.getAlpha() && !bias;
  if (requantizes)
    result.scale = {};
  if (std::optional<Expr> scale =
          requantizes ? readMultiplier(builder, map, op, product)
                      : product.readScale(map))
    value = value * *scale;
  if (op.getAlpha())
    value = value * op.getAlphaAttr().getValueAsDouble();
  if (bias)
    value = value + (toF32(*bias) *
                     (op.getBeta() ? op.getBetaAttr().getValueAsDouble() : 1));
  ScalarParameters parameters = map.readParameters(result, map.align(op).map);
  return map.finish(quantize(value, parameters, type, Rounding::of(op)),
                    product.getSums());
}

Value smalti::reduce(ImplicitLocOpBuilder &builder, Mmt4dOp op) {
  constexpr int kM = 0, kN = 1, kK = 2;
  auto indexTiles = [&](Value tensor, int row, int column) {
    ArrayRef<int64_t> tile =
        cast<ShapedType>(tensor.getType()).getShape().take_back(2);
    Layout layout(3, {{row, tile[0], 0},
                      {column, tile[1], 0},
                      {row, 1, tile[0]},
                      {column, 1, tile[1]}});
    return Operand({tensor, nullptr}, layout.getMap(op.getContext()));
  };
  ProductBuilder product(builder, indexTiles(op.getLhs(), kM, kK),
                         indexTiles(op.getRhs(), kN, kK), op.getType(),
                         indexTiles(op, kM, kN).map, op.getConfigAttr());
  MapBuilder map(builder, op.getType());
  Expr value = product.readSums(map);
  if (op.getAcc())
    value = value + map.read(map.align(op.getAcc()))
                        .value.convert<arith::ExtFOp>(value.getElementType());
  return map.finish(
      value.convert<arith::TruncFOp>(op.getType().getElementType()),
      product.getSums());
}

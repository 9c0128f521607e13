// Any contraction is a matmul once its loops are sorted into batch, M, N and K.

#include "Raising.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace smalti;

namespace {

using Loops = SmallVector<unsigned>;

/// A tensor as the loops read it, with what the body does to each element.
struct Factor {
  Value tensor;
  AffineMap map;
  Operation *cast = nullptr;
  Value zeroPoint = nullptr;
};

/// Moves tensors between their own shapes and those that a matmul takes, where
/// each axis stands for a group of loops.
class Arranger {
public:
  Arranger(ImplicitLocOpBuilder &builder, ArrayRef<OpFoldResult> sizes)
      : builder(builder), sizes(sizes) {}

  /// Whether `map` gives the loops of `groups` in order, and no others.
  static bool isInOrder(AffineMap map, ArrayRef<Loops> groups) {
    return map == AffineMap::getMultiDimMapWithTargets(
                      map.getNumDims(), flatten(groups), map.getContext());
  }

  RankedTensorType getType(ArrayRef<Loops> groups, Type element) {
    return RankedTensorType::get(decomposeMixedValues(getExtents(groups)).first,
                                 element);
  }

  /// Null if the factor's cast cannot be raised.
  Value gather(const Factor &factor, ArrayRef<Loops> groups) {
    Type element = getElementTypeOrSelf(factor.tensor), wanted = element;
    // A product widens its factors itself.
    bool converts =
        factor.cast &&
        !isa<arith::ExtFOp, arith::ExtSIOp, arith::ExtUIOp>(factor.cast);
    if (converts)
      wanted = factor.cast->getResultTypes()[0];
    else if (isa_and_present<arith::ExtUIOp>(factor.cast))
      wanted = builder.getIntegerType(element.getIntOrFloatBitWidth(), false);

    Value tensor = factor.tensor;
    SmallVector<Loops> apart = separate(groups);
    bool isRaised = true;
    if (wanted != element || converts || !isInOrder(factor.map, groups) ||
        llvm::is_contained(groups, Loops()))
      tensor = MapOp::create(
          builder, getType(apart, wanted), tensor, getExtents(apart),
          {renumber(factor.map, apart),
           builder.getMultiDimIdentityMap(apart.size())},
          [&](ImplicitLocOpBuilder &body, ValueRange values) {
            Value value =
                converts ? raiseScalar(body, factor.cast, values) : values[0];
            isRaised = bool(value);
            return value ? value : values[0];
          });
    if (!isRaised)
      return nullptr;
    return apart.size() == groups.size()
               ? tensor
               : reshape(builder, tensor, getType(groups, wanted),
                         getExtents(groups));
  }

  /// The inverse of `gather`, for a result of `type` that `map` indexes.
  Value scatter(Value tensor, ArrayRef<Loops> groups, ShapedType type,
                AffineMap map) {
    SmallVector<Loops> apart = separate(groups);
    bool isArranged =
        isInOrder(map, groups) && !llvm::is_contained(groups, Loops());
    if (apart.size() != groups.size())
      tensor =
          reshape(builder, tensor,
                  isArranged ? type : getType(apart, type.getElementType()),
                  getExtents(apart));
    if (isArranged)
      return retype(builder, tensor, type);
    return MapOp::create(
        builder, type, tensor, getExtents(apart),
        {builder.getMultiDimIdentityMap(apart.size()), renumber(map, apart)},
        buildIdentity);
  }

private:
  static Loops flatten(ArrayRef<Loops> groups) {
    Loops loops;
    for (const Loops &group : groups)
      llvm::append_range(loops, group);
    return loops;
  }

  /// A group for each loop. An empty group stays, as an axis of size 1.
  static SmallVector<Loops> separate(ArrayRef<Loops> groups) {
    SmallVector<Loops> apart;
    for (const Loops &group : groups) {
      if (group.empty())
        apart.emplace_back();
      for (unsigned loop : group)
        apart.push_back({loop});
    }
    return apart;
  }

  AffineMap renumber(AffineMap map, ArrayRef<Loops> apart) {
    SmallVector<AffineExpr> dims(map.getNumDims(),
                                 builder.getAffineConstantExpr(0));
    for (auto [position, group] : llvm::enumerate(apart))
      if (!group.empty())
        dims[group.front()] = builder.getAffineDimExpr(position);
    return map.replaceDimsAndSymbols(dims, {}, apart.size(), 0);
  }

  SmallVector<OpFoldResult> getExtents(ArrayRef<Loops> groups) {
    return llvm::map_to_vector(groups, [&](const Loops &group) {
      return multiplySizes(builder,
                           llvm::map_to_vector(group, [&](unsigned loop) {
                             return sizes[loop];
                           }));
    });
  }

  ImplicitLocOpBuilder &builder;
  SmallVector<OpFoldResult> sizes;
};

} // namespace

/// What a product adds to. An empty tensor's contents are ours to choose.
static Value getAddend(Value init) {
  return holdsZeros(init) || init.getDefiningOp<tensor::EmptyOp>() ? nullptr
                                                                   : init;
}

/// Checks `raised`, so that a fault is found in place.
template <typename ProductOp>
static LogicalResult finishProduct(Operation *op, ProductOp raised) {
  raised.setConfigAttr(op->getAttrOfType<ConfigAttr>("smalti.config"));
  return raised.verify();
}

Raised smalti::raiseMmt4d(ImplicitLocOpBuilder &builder, linalg::Mmt4DOp op) {
  auto raised =
      Mmt4dOp::create(builder, op.getType(0), op.getInputs()[0],
                      op.getInputs()[1], getAddend(op.getOutputs()[0]),
                      /*config=*/nullptr);
  return only(succeeded(finishProduct(op, raised)) ? raised.getResult()
                                                   : Value());
}

/// The input that `value`, in the body of `op`, is an element of.
static OpOperand *findInput(linalg::LinalgOp op, Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument || argument.getOwner() != op.getBlock() ||
      !op.isDpsInput(op.getMatchingOpOperand(argument)))
    return nullptr;
  return op.getMatchingOpOperand(argument);
}

/// An i32 that is the same for every element, as a tensor.
static Value findZeroPoint(ImplicitLocOpBuilder &builder, linalg::LinalgOp op,
                           Value value) {
  if (OpOperand *input = findInput(op, value))
    value = input->get();
  if (auto type = dyn_cast<RankedTensorType>(value.getType()))
    return type.getRank() == 0 ? value : Value();
  IntegerAttr constant;
  if (!matchPattern(value, m_Constant(&constant)))
    return getExtractedFrom(value);
  return arith::ConstantOp::create(
      builder, DenseElementsAttr::get(
                   RankedTensorType::get({}, value.getType()), constant));
}

/// Reads what a transpose or a broadcast read, so that neither is ever stored.
static void lookThroughCopies(Factor &factor) {
  while (auto copy = factor.tensor.getDefiningOp<MapOp>()) {
    SmallVector<AffineMap> maps = cast<FormOp>(*copy).getMaps();
    if (!isIdentity(copy.getRegion()) || copy.getRows() || copy.getRandom() ||
        !maps[0].isProjectedPermutation() || !maps[1].isPermutation() ||
        cast<RankedTensorType>(copy.getInputs()[0].getType()).getEncoding() ||
        getElementTypeOrSelf(copy.getInputs()[0]) !=
            copy.getType().getElementType())
      return;
    factor.tensor = copy.getInputs()[0];
    factor.map =
        maps[0].compose(inversePermutation(maps[1])).compose(factor.map);
  }
}

/// Reads `value` as `cast(input) - zeroPoint`, each part optional.
static std::optional<Factor> findFactor(ImplicitLocOpBuilder &builder,
                                        linalg::LinalgOp op, Value value) {
  Factor factor;
  if (auto difference = value.getDefiningOp<arith::SubIOp>()) {
    factor.zeroPoint = findZeroPoint(builder, op, difference.getRhs());
    if (!factor.zeroPoint)
      return std::nullopt;
    value = difference.getLhs();
  }
  if (auto cast = value.getDefiningOp<CastOpInterface>()) {
    factor.cast = cast;
    value = cast->getOperand(0);
  }
  OpOperand *input = findInput(op, value);
  if (!input || op.isScalar(input))
    return std::nullopt;
  factor.tensor = input->get();
  factor.map = op.getMatchingIndexingMap(input);
  lookThroughCopies(factor);
  return factor;
}

/// The multiplication, if the body adds one to its only result.
static Operation *findProduct(linalg::LinalgOp op) {
  Operation *sum = op.getBlock()->back().getOperand(0).getDefiningOp();
  Value earlier = op.getRegionOutputArgs().front();
  if (op->getNumResults() != 1 ||
      !isa_and_present<arith::AddFOp, arith::AddIOp>(sum) ||
      !llvm::is_contained(sum->getOperands(), earlier))
    return nullptr;
  Operation *product =
      sum->getOperand(sum->getOperand(0) == earlier).getDefiningOp();
  return isa_and_present<arith::MulFOp, arith::MulIOp>(product) ? product
                                                                : nullptr;
}

Raised smalti::raiseContraction(ImplicitLocOpBuilder &builder,
                                linalg::LinalgOp op) {
  Operation *product =
      op.getNumReductionLoops() == 0 ? nullptr : findProduct(op);
  std::optional<Factor> lhs, rhs;
  if (product) {
    lhs = findFactor(builder, op, product->getOperand(0));
    rhs = findFactor(builder, op, product->getOperand(1));
  }
  // Many sums along rows, such as those of squares, share no operand.
  if (!lhs || !rhs || (lhs->map == rhs->map && op.getNumParallelLoops() != 0))
    return SmallVector<Value>();
  // No product has factors this wide.
  if (Type type = getElementTypeOrSelf(lhs->tensor);
      !lhs->cast && (type.isInteger(32) || type.isInteger(64)))
    return SmallVector<Value>();
  AffineMap resultMap = op.getIndexingMapsArray().back();
  if (!lhs->map.isProjectedPermutation(/*allowZeroInResults=*/true) ||
      !rhs->map.isProjectedPermutation(/*allowZeroInResults=*/true) ||
      !resultMap.isProjectedPermutation())
    return refuse(op) << "each axis of its maps must be one loop";

  SmallVector<Loops> batch;
  Loops m, n, k;
  for (unsigned axis : llvm::seq(resultMap.getNumResults())) {
    unsigned loop = resultMap.getDimPosition(axis);
    bool isLeft = lhs->map.isFunctionOfDim(loop);
    if (isLeft == rhs->map.isFunctionOfDim(loop))
      batch.push_back({loop});
    else
      (isLeft ? m : n).push_back(loop);
  }
  for (unsigned loop : llvm::seq(op.getNumLoops()))
    if (!resultMap.isFunctionOfDim(loop))
      k.push_back(loop);
  auto getGroups = [&](const Loops &rows, const Loops &columns) {
    SmallVector<Loops> groups(batch);
    groups.append({rows, columns});
    return groups;
  };

  Arranger arranger(builder, getLoopSizes(builder, op));
  bool transposesLhs =
      !m.empty() && Arranger::isInOrder(lhs->map, getGroups(k, m));
  bool transposesRhs = Arranger::isInOrder(rhs->map, getGroups(n, k));
  Value a =
      arranger.gather(*lhs, transposesLhs ? getGroups(k, m) : getGroups(m, k));
  Value b =
      arranger.gather(*rhs, transposesRhs ? getGroups(n, k) : getGroups(k, n));
  if (!a || !b)
    return failure();
  Value addend = getAddend(op.getDpsInits()[0]);
  if (addend)
    addend = arranger.gather({addend, resultMap}, getGroups(m, n));
  auto describe = [&](const Factor &factor) -> Value {
    if (!factor.zeroPoint)
      return nullptr;
    return QuantizationOp::create(builder, builder.getType<QuantizationType>(),
                                  /*scale=*/nullptr, factor.zeroPoint,
                                  /*scale_blocks=*/nullptr,
                                  /*zero_point_blocks=*/nullptr);
  };
  Value lhsFrom = describe(*lhs), rhsFrom = describe(*rhs);
  auto type = cast<ShapedType>(op->getResultTypes()[0]);
  auto raised = MatmulOp::create(
      builder, arranger.getType(getGroups(m, n), type.getElementType()), a, b,
      addend, transposesLhs, transposesRhs);
  if (lhsFrom)
    raised.getLhsFromMutable().assign(lhsFrom);
  if (rhsFrom)
    raised.getRhsFromMutable().assign(rhsFrom);
  if (failed(finishProduct(op, raised)))
    return failure();
  return only(arranger.scatter(raised, getGroups(m, n), type, resultMap));
}

// Two loops that every tensor has side by side, or not at all, are one loop
// over reshaped tensors. That takes reshapes out from between forms that could
// fuse, and makes one tall product of a batch of short ones.

#include "Fusion.h"
#include "smalti/Dialect/Smalti/Transforms/Config.h"

#include "mlir/IR/TypeUtilities.h"

using namespace smalti;

static Value reshapeTo(ImplicitLocOpBuilder &builder, Value tensor,
                       const Sizes &sizes) {
  return reshape(builder, tensor,
                 RankedTensorType::get(decomposeMixedValues(sizes).first,
                                       getElementTypeOrSelf(tensor)),
                 sizes);
}

/// Has `op` skip a reshape before it, and goes if it then changes nothing.
static Value simplify(ReshapeOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  if (auto earlier = op.getSource().getDefiningOp<ReshapeOp>()) {
    OpFoldResult count =
        multiplySizes(builder, getSizes(builder, earlier.getSource()));
    requireSameSize(builder, count,
                    multiplySizes(builder, earlier.getMixedSizes()));
    op.getSourceMutable().assign(earlier.getSource());
    if (earlier.use_empty())
      earlier.erase();
  }
  Value source = op.getSource();
  if (source.getType() != op.getType() ||
      !llvm::equal(getSizes(builder, source), op.getMixedSizes(), isSameSize))
    return op;
  IRRewriter(op).replaceOp(op, source);
  return source;
}

/// The axis at which `map` has `outer` and then `inner`, or -1 if it has
/// neither; nothing if it has them in any other way.
static std::optional<int> findPair(AffineMap map, unsigned outer,
                                   unsigned inner) {
  SmallVector<int> axes;
  for (auto [axis, expr] : llvm::enumerate(map.getResults()))
    if (expr.isFunctionOfDim(outer) || expr.isFunctionOfDim(inner))
      axes.push_back(static_cast<int>(axis));
  if (axes.empty())
    return -1;
  if (axes.size() != 2 || axes[0] + 1 != axes[1] ||
      map.getResult(axes[0]) != getAffineDimExpr(outer, map.getContext()) ||
      map.getResult(axes[1]) != getAffineDimExpr(inner, map.getContext()))
    return std::nullopt;
  return axes[0];
}

static bool canMerge(FormOp op, unsigned outer, unsigned inner) {
  if (auto map = dyn_cast<MapOp>(*op);
      map &&
      (map.getRandom() || map.getNeededFrom() ||
       (map.getRows() && ((*map.getRows())[outer] != (*map.getRows())[inner] ||
                          (*map.getRows())[inner] > 1))))
    return false;
  SmallVector<Value> tensors(op.getInputs());
  tensors.push_back(op->getResult(0));
  return outer != inner &&
         llvm::all_of(llvm::zip_equal(tensors, op.getMaps()), [&](auto use) {
           auto [tensor, map] = use;
           std::optional<int> axis = findPair(map, outer, inner);
           return axis == -1 ||
                  (axis && !isWindow(tensor) &&
                   !cast<RankedTensorType>(tensor.getType()).getEncoding());
         });
}

static Sizes mergeAxes(ImplicitLocOpBuilder &builder, Sizes shape, int axis) {
  shape[axis + 1] = multiplySizes(builder, ArrayRef(shape).slice(axis, 2));
  shape.erase(&shape[axis]);
  return shape;
}

/// Makes the loop `outer` part of `inner`.
static LogicalResult merge(FormOp op, unsigned outer, unsigned inner) {
  if (!canMerge(op, outer, inner))
    return failure();
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Sizes loops = op.getSizes();
  SmallVector<AffineMap> maps = op.getMaps();
  for (auto [index, map] : llvm::enumerate(ArrayRef(maps).drop_back())) {
    int axis = *findPair(map, outer, inner);
    if (axis < 0)
      continue;
    Value input = op->getOperand(index);
    Sizes shape = getSizes(builder, input);
    requireSameSize(builder, shape[axis], loops[outer]);
    requireSameSize(builder, shape[axis + 1], loops[inner]);
    auto merged = reshapeTo(builder, input, mergeAxes(builder, shape, axis));
    op->setOperand(index, merged);
    simplify(merged.getDefiningOp<ReshapeOp>());
  }

  Value result = op->getResult(0);
  RankedTensorType type = op.getResultType();
  Sizes shape = getSizes(builder, result);
  int resultAxis = *findPair(maps.back(), outer, inner);
  if (resultAxis >= 0) {
    requireSameSize(builder, shape[resultAxis], loops[outer]);
    requireSameSize(builder, shape[resultAxis + 1], loops[inner]);
    result.setType(type.clone(
        decomposeMixedValues(mergeAxes(builder, shape, resultAxis)).first));
  }

  llvm::SmallBitVector dropped(loops.size());
  dropped.set(outer);
  for (AffineMap &map : maps) {
    int axis = *findPair(map, outer, inner);
    map = compressDims(axis < 0 ? map : map.dropResult(axis), dropped);
  }
  op.setMaps(maps);
  loops[inner] = multiplySizes(builder, {loops[outer], loops[inner]});
  loops.erase(&loops[outer]);
  op.setSizes(loops);
  if (auto map = dyn_cast<MapOp>(*op); map && map.getRows()) {
    SmallVector<int64_t> rows(*map.getRows());
    rows.erase(&rows[outer]);
    map.setRows(rows);
  }
  if (resultAxis < 0)
    return success();

  builder.setInsertionPointAfter(op);
  Value split = reshape(builder, result, type, shape);
  result.replaceAllUsesExcept(split, split.getDefiningOp());
  for (Operation *user : llvm::to_vector(split.getUsers()))
    if (auto next = dyn_cast<ReshapeOp>(user))
      simplify(next);
  return success();
}

/// Merges the first two loops that index `fine` but that `coarse`, a reshape of
/// it, has as one axis.
static LogicalResult mergeTowards(FormOp op, AffineMap map, Value fine,
                                  Value coarse) {
  OpBuilder builder(op);
  auto reshape = coarse.getDefiningOp<ReshapeOp>();
  Sizes many = getSizes(builder, fine),
        few = reshape ? reshape.getMixedSizes() : getSizes(builder, coarse);
  // A transpose does better as part of the product that reads it.
  if (few.empty() || many.size() <= few.size() || isIdentity(op->getRegion(0)))
    return failure();
  size_t axis = 0;
  while (axis + 1 < few.size() && isSameSize(many[axis], few[axis]))
    ++axis;
  auto outer = dyn_cast<AffineDimExpr>(map.getResult(axis)),
       inner = dyn_cast<AffineDimExpr>(map.getResult(axis + 1));
  return outer && inner ? merge(op, outer.getPosition(), inner.getPosition())
                        : failure();
}

/// Has the map read past a reshape that only adds or drops axes of size 1.
static void skipUnitAxes(MapOp op, unsigned position) {
  auto reshape = op.getInputs()[position].getDefiningOp<ReshapeOp>();
  if (!reshape || !cast<FormOp>(*op).readsWindows(position))
    return;
  SmallVector<AffineMap> maps = cast<FormOp>(*op).getMaps();
  SmallVector<std::pair<OpFoldResult, AffineExpr>> read;
  for (auto [size, expr] :
       zip_equal(reshape.getMixedSizes(), maps[position].getResults())) {
    auto dim = dyn_cast<AffineDimExpr>(expr);
    if (!isOneInteger(size))
      read.emplace_back(size, expr);
    else if (expr != 0 && (!dim || op.getStaticSizes()[dim.getPosition()] != 1))
      return;
  }
  OpBuilder builder(op);
  SmallVector<AffineExpr> axes;
  auto *next = read.begin();
  for (OpFoldResult size : getSizes(builder, reshape.getSource())) {
    if (isOneInteger(size))
      axes.push_back(builder.getAffineConstantExpr(0));
    else if (next != read.end() && isSameSize(size, next->first))
      axes.push_back((next++)->second);
    else
      return;
  }
  if (next != read.end())
    return;
  maps[position] =
      AffineMap::get(maps[position].getNumDims(), 0, axes, op.getContext());
  cast<FormOp>(*op).setMaps(maps);
  op->setOperand(position, reshape.getSource());
  if (reshape.use_empty())
    reshape.erase();
}

/// The reshape that is `tensor`, if all that it does is join two forms.
static ReshapeOp findJoint(Value tensor) {
  auto op = tensor.getDefiningOp<ReshapeOp>();
  return op && llvm::all_equal(op->getUsers()) && !op.use_empty() &&
                 isa<FormOp>(*op->user_begin()) && op.getSource().hasOneUse() &&
                 op.getSource().getDefiningOp<FormOp>()
             ? op
             : nullptr;
}

void smalti::moveReshapesAside(func::FuncOp function) {
  for (ReshapeOp op : llvm::make_early_inc_range(function.getOps<ReshapeOp>()))
    simplify(op);
  auto maps = llvm::to_vector(function.getOps<MapOp>());
  for (MapOp op : maps) {
    for (unsigned position : llvm::seq(op.getInputs().size())) {
      skipUnitAxes(op, position);
      // One that splits axes moves after the map that reads it.
      while (ReshapeOp joint = findJoint(op.getInputs()[position]))
        if (failed(mergeTowards(op, cast<FormOp>(*op).getMaps()[position],
                                joint, joint.getSource())))
          break;
    }
  }
  // One that joins axes moves before the map that it reads.
  for (MapOp op : llvm::reverse(maps)) {
    while (op->hasOneUse() && isa<ReshapeOp>(*op->user_begin())) {
      ReshapeOp joint = findJoint(op->user_begin()->getResult(0));
      if (!joint || failed(mergeTowards(op, cast<FormOp>(*op).getMaps().back(),
                                        op, joint)))
        break;
    }
  }
}

void smalti::mergeBatchIntoRows(ContractionOp op) {
  if (op->hasAttr(kReasonAttrName))
    return;
  while (op.getDimM() > 0 && op.getStaticSizes()[op.getDimM() - 1] != 1 &&
         succeeded(merge(op, op.getDimM() - 1, op.getDimM())))
    ;
}

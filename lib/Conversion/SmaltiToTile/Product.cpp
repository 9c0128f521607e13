#include "Product.h"

#include "smalti/Support/Expr.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numeric>

using namespace smalti;

Indices Product::locateTask(KernelBuilder &builder, Index &tasks) const {
  ArrayRef<int64_t> tile = config.getTile();
  Indices counts(ArrayRef(padded).take_front(m));
  counts.append({padded[m].ceilDiv(tile[0]), padded[n].ceilDiv(tile[1])});
  tasks = llvm::product_of(counts, Index(1));

  // A GPU's tasks go down a band of rows first, so that those that run at once
  // share both sides in the cache.
  constexpr int64_t kBandRows = 8;
  Index task = builder.getId(tile::IdKind::Task);
  Indices origin = builder.delinearize(task, counts);
  if (!builder.isCpu() && getMaxRows() > tile[0]) {
    Index inMatrix = builder.fix((origin[m] * counts[n]) + origin[n]);
    Indices band = builder.delinearize(
        inMatrix, {counts[m].ceilDiv(kBandRows), counts[n] * kBandRows});
    Index top = band[0] * kBandRows;
    Index height = counts[m].isMultipleOf(kBandRows)
                       ? kBandRows
                       : builder.min(counts[m] - top, kBandRows);
    Indices place = builder.delinearize(band[1], {counts[n], height});
    origin[m] = top + place[1];
    origin[n] = place[0];
  }
  origin[m] = origin[m] * tile[0];
  origin[n] = origin[n] * tile[1];
  origin.push_back(0);
  return origin;
}

ArrayRef<View> Product::getInputs(Side side) const {
  return ArrayRef(inputs).slice(op.getFirstInput(side),
                                op.getFactorInputs(side).size());
}

TileMap Product::getEpilogue(int64_t rows, int64_t columns) const {
  SmallVector<Bound> bounds;
  for (auto [size, end] : llvm::zip_equal(sizes, padded))
    bounds.push_back({size, end, end});
  bounds[m].covered = padded[m].roundUp(rows);
  bounds[n].covered = padded[n].roundUp(columns);
  bounds[k] = {1, 1, 1};
  return {&op.getEpilogue(),
          llvm::to_vector(
              ArrayRef(inputs).take_back(op.getEpilogueInputs().size())),
          output, nullptr, bounds};
}

Tile Product::getTile(ArrayRef<Index> origin, Index row, Index column,
                      int64_t rows, int64_t columns) const {
  Tile tile{Indices(origin), Shape(origin.size(), 1)};
  tile.origin[m] = tile.origin[m] + row;
  tile.origin[n] = tile.origin[n] + column;
  tile.shape[m] = rows;
  tile.shape[n] = columns;
  return tile;
}

Tile Product::getTile(Side side, ArrayRef<Index> origin, Index free,
                      Index depth, int64_t extent, int64_t length) const {
  Tile tile{Indices(origin), Shape(origin.size(), 1)};
  unsigned dim = op.getFreeDim(side);
  tile.origin[m + n - dim] = 0;
  tile.origin[dim] = tile.origin[dim] + free;
  tile.origin[k] = depth;
  tile.shape[dim] = extent;
  tile.shape[k] = length;
  return tile;
}

Lanes Product::loadInside(KernelBuilder &builder, Side side, size_t input,
                          const Tile &tile, bool mayPassK, Grid within) const {
  if (within.empty())
    within = Tile{Indices(tile.origin.size()), tile.shape};
  Layout layout = op.getFactorLayout(side, input);
  for (auto [dim, origin, positions] : llvm::enumerate(tile.origin, within)) {
    Index readable = sizes[dim].roundUp(layout.getPadMultiple(dim));
    int64_t step = dim < m ? 1 : config.getTile()[dim - m];
    bool mayPass = layout.uses(dim) && (dim != k || mayPassK) &&
                   (!readable.isMultipleOf(step) || sizes[dim] != padded[dim]);
    // Each part is wholly inside or outside the input and its padding.
    int64_t part = std::gcd(tile.shape[dim], readable.getKnownDivisor());
    std::optional<Index> start;
    Index inside;
    for (Index &at : positions) {
      if (!mayPass) {
        at = origin + at;
        continue;
      }
      // Neighbours stay so if their part moves as one.
      int64_t run =
          at.floorDiv(part).isConstant()
              ? part
              : std::gcd(part, (at - at.getConstant()).getKnownDivisor());
      if (Index own = at.floorDiv(run) * run; own != start) {
        start = own;
        inside = builder.min(origin + own, readable - run);
      }
      at = inside + at.mod(run);
    }
  }
  return getInputs(side)[input].load(builder, within);
}

Lanes Product::clearPastK(KernelBuilder &builder, ArrayRef<Lane> lanes,
                          Index depth) const {
  Value vector = gather(builder, Lanes(lanes)).front();
  return getLanes(
      arith::SelectOp::create(builder, builder.isLess(depth, sizes[k]), vector,
                              builder.getZero(vector.getType())));
}

Values Product::fetchFirst(KernelBuilder &builder, Index tasks, Index trips,
                           function_ref<Values()> fetch) {
  // Every task passes this test if there is a trip. A driver that saw so would
  // merge these loads with the loop's, and undo the prefetch.
  return builder.valuesIfLess(builder.getId(tile::IdKind::Task),
                              tasks * builder.min(trips, 1), fetch);
}

Index smalti::countStepsBelow(KernelBuilder &builder, Index end, Index first,
                              int64_t step, int64_t count) {
  Index all = end.ceilDiv(step);
  if (all.isConstant() && all.getConstant() <= count)
    return all;
  if (all.isConstant() && all.isMultipleOf(count))
    return count;
  return builder.min(all - first.floorDiv(step), count);
}

Index Product::countSteps(KernelBuilder &builder, unsigned dim, Index first,
                          int64_t step, int64_t count) const {
  if (sizes[dim] == padded[dim])
    return countStepsBelow(builder, sizes[dim], first, step, count);
  first = first.floorDiv(step);
  return builder.min(builder.max(sizes[dim].ceilDiv(step), first) - first,
                     count);
}

int64_t Product::getMaxRows() const {
  if (sizes[m].isConstant())
    return sizes[m].getConstant();
  return config.getUpTo() != 0 ? config.getUpTo() : INT64_MAX;
}

tile::FragmentType Product::getFragmentType(Side side) const {
  ArrayRef<int64_t> shape = config.getInstruction();
  bool isRhs = side == Side::Rhs;
  return tile::FragmentType::get(op.getContext(), shape[isRhs ? 2 : 0],
                                 shape[isRhs ? 1 : 2], op.getFactorType(side),
                                 isRhs ? tile::Role::Rhs : tile::Role::Lhs);
}

Lanes Product::addSplits(KernelBuilder &builder, View view, int64_t count,
                         int64_t stride, const Tile &tile) const {
  std::optional<Expr> sum;
  for (; count > 0; --count, view.base = view.base + stride) {
    Value vector = gather(builder, view.load(builder, tile)).front();
    Expr term(builder,
              widenFactor(builder, reinterpret(builder, vector, view.element),
                          op.getSumType()));
    sum = sum ? *sum + term : term;
  }
  return getLanes(*sum);
}

Factors::Factors(const KernelBuilder &builder, const Product &product,
                 Side side, Type type, bool takesScale, int64_t flip) {
  takesScale &= product.op.isScaled(side);
  Region &own = product.op.getFactorRegion(side);
  SmallVector<Type> arguments(own.getArgumentTypes());
  if (takesScale)
    arguments.push_back(product.getInputs(side).back().element);
  buildScalarRegion(
      *region, builder.getLoc(), arguments,
      [&](ImplicitLocOpBuilder &body, ValueRange values) -> Value {
        Value factor =
            inlineScalarRegion(body, own, values.drop_back(takesScale));
        if (flip != 0)
          return Expr(body, factor) ^ flip;
        if (!takesScale)
          return widenFactor(body, factor, type);
        // The product of two f16s is exact in f32, so both ways round alike.
        Expr scale(body, values.back());
        if (type.isF16() && scale.getElementType() == type &&
            builder.getTarget().hasExactHalves())
          return Expr(body, factor) * scale;
        Type f32 = body.getF32Type();
        return (Expr(body, widenFactor(body, factor, f32)) *
                scale.convert<arith::ExtFOp>(f32))
            .convert<arith::TruncFOp>(type);
      });
}

Lanes Factors::apply(KernelBuilder &builder, ArrayRef<Lanes> inputs) const {
  return applyRegion(builder, *region, inputs,
                     llvm::to_vector(llvm::seq(std::ssize(inputs.front()))));
}

Value smalti::getScale(KernelBuilder &builder, const Product &product,
                       Side side, Lane lane) {
  Value bits = vector::ExtractOp::create(builder, lane.vector, lane.index);
  return widenFactor(
      builder,
      reinterpret(builder, bits, product.getInputs(side).back().element),
      builder.getF32Type());
}

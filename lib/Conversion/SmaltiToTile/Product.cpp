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

  Indices origin =
      builder.delinearize(builder.getId(tile::IdKind::Task), counts);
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
                          const Tile &tile, bool mayPassK) const {
  // Each part is wholly inside or outside the input and its padding.
  Layout layout = op.getFactorLayout(side, input);
  SmallVector<std::optional<Index>> ends(sizes.size());
  Tile parts = tile;
  Shape shape = tile.shape;
  for (auto [dim, end] : llvm::enumerate(ends)) {
    Index readable = sizes[dim].roundUp(layout.getPadMultiple(dim));
    int64_t step = dim < m ? 1 : config.getTile()[dim - m];
    if (layout.uses(dim) && (dim != k || mayPassK) &&
        (!readable.isMultipleOf(step) || sizes[dim] != padded[dim])) {
      end = readable;
      shape[dim] = std::gcd(shape[dim], readable.getKnownDivisor());
    }
    parts.shape[dim] /= shape[dim];
  }

  Lanes lanes(tile.countElements());
  parts.forEachElement([&](ArrayRef<int64_t> number) {
    Tile part{tile.origin, shape};
    for (auto [at, index, extent, end] :
         llvm::zip_equal(part.origin, number, shape, ends))
      if (end)
        at = builder.min(at + (index * extent), *end - extent);
    Lanes loaded = getInputs(side)[input].load(builder, part);
    const Lane *next = loaded.begin();
    part.forEachElement([&](ArrayRef<int64_t> position) {
      int64_t element = 0;
      for (auto [whole, index, extent, at] :
           llvm::zip_equal(tile.shape, number, shape, position))
        element = (element * whole) + (index * extent) + at;
      lanes[element] = *next++;
    });
  });
  return lanes;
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
                 Side side, Type type, bool takesScale) {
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

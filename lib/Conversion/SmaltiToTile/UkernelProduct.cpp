// The CPU's product: cache-blocked loops around a ukernel. A side that does not
// lie as the ukernel reads it is packed into scratch memory on the way, a block
// of the lhs or a panel of the rhs at a time, and decoded there if compressed.

#include "Product.h"
#include "smalti/Support/Expr.h"
#include "smalti/Target/Ukernels.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace smalti;

namespace {

class UkernelProduct {
public:
  UkernelProduct(KernelBuilder &builder, const Product &product)
      : builder(builder), product(product), block(product.config.getTile()),
        ukernel(*findUkernel(product.op, builder.getTarget(),
                             product.config.getInstruction())),
        m0(ukernel.tile[0]), n0(ukernel.tile[1]), k0(ukernel.tile[2]) {}

  Launch generate() {
    Launch launch;
    launch.summary = llvm::formatv("ukernel {0}, tile {1}", ukernel.name,
                                   formatShape(block));
    origin = product.locateTask(builder, launch.tasks);
    Index rowPanels = countPanels(product.m, block[0], m0);
    Index columnPanels = countPanels(product.n, block[1], n0);
    // With K = 0 there is still one block, to write zeros.
    Index depthBlocks =
        builder.max(product.sizes[product.k].ceilDiv(block[2]), 1);

    // Sums wait in scratch memory between blocks of K, each tile contiguous.
    bool keepsSums = depthBlocks != 1;
    Value scratch = allocate(product.op.getSumType(),
                             keepsSums ? block[0] * block[1] : m0 * n0);
    panels = {preparePanels(Side::Lhs, block[0]), preparePanels(Side::Rhs, n0)};
    if (product.op.scalesIntegers())
      partials = getTileView(allocate(product.op.getPartialType(), m0 * n0),
                             product.op.getPartialType(), 0);
    TileMap epilogue = product.getEpilogue(m0, n0);

    builder.loop(depthBlocks, [&](Index depthBlock) {
      depth = depthBlock * block[2];
      builder.loop(rowPanels, [&](Index row) { pack(Side::Lhs, row * m0); });
      builder.loop(columnPanels, [&](Index column) {
        pack(Side::Rhs, column * n0);
        builder.loop(rowPanels, [&](Index row) {
          Tile tile = product.getTile(origin, row * m0, column * n0, m0, n0);
          View sums =
              getTileView(scratch, product.op.getSumType(),
                          keepsSums ? (column * block[0] + row * m0) * n0 : 0);
          ifInside(tile, 0, [&] { multiply(tile, sums); });
          builder.ifLess(depthBlocks, depthBlock + 2, [&] {
            View local = View::getMatrix(scratch, sums.element, sums.base,
                                         product.m, product.n, n0);
            epilogue.emit(builder, tile, [&](const Tile &part) {
              return local.load(builder, part);
            });
          });
        });
      });
    });
    return launch;
  }

private:
  Value allocate(Type element, int64_t count) {
    return tile::AllocOp::create(builder,
                                 count * element.getIntOrFloatBitWidth() / 8);
  }

  static View::Axis getDigit(unsigned dim, int64_t divisor, int64_t count,
                             int64_t stride) {
    return {{static_cast<int>(dim), divisor, count}, count, stride};
  }

  /// One tile of sums, wherever the loops are.
  View getTileView(Value memory, Type element, Index base) const {
    return {memory,
            element,
            base,
            {getDigit(product.m, 1, m0, n0), getDigit(product.n, 1, n0, 1)}};
  }

  Index countPanels(unsigned dim, int64_t extent, int64_t panel) {
    Index all = product.padded[dim].ceilDiv(panel);
    return all.isMultipleOf(extent / panel)
               ? Index(extent / panel)
               : builder.min(all - origin[dim].floorDiv(panel), extent / panel);
  }

  /// The steps of `step` that lie within K, of the `count` from `first`.
  Index countSteps(Index first, int64_t step, int64_t count) {
    Index size = product.sizes[product.k];
    return size != 0 && size.isMultipleOf(step * count) && size.isConstant()
               ? Index(count)
               : builder.min(size.ceilDiv(step) - first.floorDiv(step), count);
  }

  /// Where the ukernel reads the side, with room for `extent` along M or N.
  View preparePanels(Side side, int64_t extent) {
    if (isPackedFor(ukernel, product.op, side))
      return product.getInputs(side).front();
    unsigned free = product.op.getFreeDim(side);
    int64_t rows = ukernel.tile[side == Side::Rhs];
    Type element = ukernel.getType(side);
    View view{allocate(element, extent * block[2]),
              element,
              0,
              {getDigit(free, rows, extent / rows, rows * block[2]),
               getDigit(product.k, k0, block[2] / k0, rows * k0),
               getDigit(free, 1, rows, k0), getDigit(product.k, 1, k0, 1)}};
    llvm::erase_if(view.axes,
                   [](const View::Axis &axis) { return axis.block == 1; });
    return view;
  }

  /// Fills the panel that starts `offset` into the task's rows or columns.
  void pack(Side side, Index offset) {
    if (isPackedFor(ukernel, product.op, side))
      return;
    constexpr int64_t kTileElements = 256, kMaxLength = 32;
    unsigned free = product.op.getFreeDim(side);
    int64_t rows = ukernel.tile[side == Side::Rhs];
    int64_t length = std::gcd(
        std::min<int64_t>(llvm::bit_floor<uint64_t>(kTileElements / rows),
                          kMaxLength),
        block[2]);

    SmallVector<Bound> bounds;
    for (auto [size, end] : llvm::zip_equal(product.sizes, product.padded))
      bounds.push_back({size, end, end});
    bounds[product.m + product.n - free] = {1, 1, 1};
    bounds[free].padded = bounds[free].covered =
        product.padded[free].roundUp(rows);
    Index size = product.sizes[product.k];
    bounds[product.k] = {size, size.roundUp(k0), size.roundUp(length)};

    Factors factors(builder, product, side, ukernel.getType(side),
                    !product.op.scalesIntegers());
    TileMap map{&factors.getRegion(),
                llvm::to_vector(
                    product.getInputs(side).take_front(factors.countInputs())),
                panels[side == Side::Rhs], nullptr, bounds};
    builder.loop(countSteps(depth, length, block[2] / length), [&](Index step) {
      Tile tile = product.getTile(side, origin, offset, depth + (step * length),
                                  rows, length);
      map.emit(builder, tile);
      // The next panel is seldom next in memory.
      tile.origin[free] = tile.origin[free] + rows;
      if (side == Side::Rhs)
        map.inputs.front().prefetch(builder, tile);
    });
  }

  /// A tile that is all padding has no panels to read.
  void ifInside(const Tile &tile, unsigned dim, function_ref<void()> body) {
    auto inner = [&] { ifInside(tile, dim + 1, body); };
    if (dim == product.k)
      body();
    else if (product.sizes[dim] == product.padded[dim])
      inner();
    else
      builder.ifLess(tile.origin[dim], product.sizes[dim], inner);
  }

  /// Over at most `length` of K, from where the tile is.
  void callUkernel(const Tile &tile, const View &sums, int64_t length,
                   Value accumulates) {
    auto getBytes = [&](const View &view) {
      return builder.getValue(view.getOffset(tile.origin) *
                              (view.getElementBits() / 8));
    };
    tile::UkernelOp::create(
        builder, ukernel.name, sums.memory, getBytes(sums), panels[0].memory,
        getBytes(panels[0]), panels[1].memory, getBytes(panels[1]),
        builder.getValue(countSteps(tile.origin[product.k], k0, length / k0)),
        accumulates);
  }

  void multiply(Tile tile, const View &sums) {
    tile.origin[product.k] = depth;
    if (!product.op.scalesIntegers())
      return callUkernel(tile, sums, block[2], builder.isLess(0, depth));

    builder.ifLess(depth, 1, [&] {
      sums.store(
          builder, tile,
          Lanes(m0 * n0, {splat(builder, builder.getZero(sums.element), 1)}));
    });
    TileMap scaling = product.getEpilogue(m0, n0);
    scaling.inputs = {sums, partials};
    for (Side side : kSides)
      if (product.op.isScaled(side))
        scaling.inputs.push_back(product.getInputs(side).back());
    for (Bound &bound : scaling.bounds)
      bound.padded = bound.size;
    Region region;
    buildScalarRegion(
        region, builder.getLoc(),
        llvm::map_to_vector(scaling.inputs,
                            [](const View &view) { return view.element; }),
        addScaled);
    scaling.region = &region;
    scaling.output = sums;

    int64_t group = std::gcd(product.op.getGroupSize(), block[2]);
    builder.loop(countSteps(depth, group, block[2] / group), [&](Index step) {
      tile.origin[product.k] = depth + (step * group);
      callUkernel(tile, partials, group, builder.isLess(0, 0));
      scaling.emit(builder, tile);
    });
  }

  /// From a sum, a partial sum and its scales.
  static Value addScaled(ImplicitLocOpBuilder &body, ValueRange terms) {
    Type type = terms[0].getType();
    Expr term = Expr(body, terms[1]).convert<arith::SIToFPOp>(type);
    for (Value scale : terms.drop_front(2))
      term = term * Expr(body, scale).convert<arith::ExtFOp>(type);
    return term + terms[0];
  }

  KernelBuilder &builder;
  const Product &product;
  ArrayRef<int64_t> block;
  Ukernel ukernel;
  int64_t m0, n0, k0;
  Indices origin;
  /// Where the current block of K starts.
  Index depth;
  std::array<View, 2> panels;
  /// One group's sums, before their scales.
  View partials;
};

} // namespace

Launch smalti::generateUkernelProduct(KernelBuilder &builder,
                                      const Product &product) {
  return UkernelProduct(builder, product).generate();
}

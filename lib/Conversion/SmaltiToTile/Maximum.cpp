// The kernel of a map with `maximum`. Each worker owns a few results, and walks
// their blocks a tile at a time. A tile that would pass an edge is moved back
// inside, since seeing an element twice changes no maximum.

#include "MapTiling.h"
#include "smalti/Support/Expr.h"

#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace smalti;

static constexpr int64_t kTileElements = 32, kCpuTaskElements = 1 << 15;

namespace {

class Maximum {
public:
  Maximum(KernelBuilder &builder, MapOp op, const Operands &operands)
      : builder(builder), operands(operands), blocks(operands.sizes.size(), 0) {
    Layout layout = cast<FormOp>(*op).getResultLayout();
    for (Layout::Factor factor : layout.getFactors())
      if (factor.dim != Layout::kNoDim)
        blocks[factor.dim] = factor.divisor;

    // Tiles follow the inputs alone, as if the result were as large as they
    // are.
    Operands reading = operands;
    reading.output = View::get(
        nullptr,
        RankedTensorType::get(op.getStaticSizes(), builder.getF32Type()),
        Layout::getRowMajor(blocks.size()), operands.sizes);
    values = {&op.getRegion(), operands.inputs, reading.output, nullptr, {}};
    if (!operands.inputs.empty())
      reading.output = operands.inputs.front();
    tile.assign(blocks.size(), 1);
    if (!llvm::is_contained(operands.sizes, Index(0)))
      tile = growBox(reading, tile, builder.isCpu() ? 128 : 32, kTileElements);
    for (auto [extent, size, block] :
         llvm::zip_equal(tile, operands.sizes, blocks)) {
      extent = std::gcd(std::gcd(extent, size.getKnownDivisor()),
                        block == 1 ? 0 : block);
      counts.push_back(block == 0 ? 1
                                  : size.ceilDiv(block == 1 ? extent : block));
    }
  }

  Launch generate() {
    Launch launch;
    launch.summary = llvm::formatv("maximum, tile {0}", formatShape(tile));
    launch.workgroupSize = getPlainWorkgroupSize(builder);
    int64_t perTask = launch.workgroupSize;
    if (builder.isCpu()) {
      perTask = kCpuTaskElements;
      for (auto [block, extent] : llvm::zip_equal(blocks, tile))
        perTask = llvm::divideCeilSigned(
            perTask, block == 0 ? 4 * extent : std::max(block, extent));
    }
    Index workers = llvm::product_of(counts, Index(1));
    launch.tasks = workers.ceilDiv(perTask);

    Index first = builder.getId(tile::IdKind::Task) * perTask;
    auto work = [&](Index worker) {
      builder.ifLess(first + worker, workers,
                     [&] { findMaxima(first + worker); });
    };
    if (builder.isCpu())
      builder.loop(perTask, work);
    else
      work(builder.getId(tile::IdKind::Thread));
    return launch;
  }

private:
  /// The lanewise maximum of `best` and every tile from `origin` along the
  /// loops from `dim` on.
  Value scan(Indices origin, size_t dim, Value best) {
    if (dim == origin.size())
      return Expr(builder, best)
          .atLeast(
              gather(builder, values.compute(builder, {origin, tile})).front());
    Index size = operands.sizes[dim], start = origin[dim];
    Index steps =
        blocks[dim] == 1
            ? 1
            : (blocks[dim] == 0 ? size : blocks[dim]).floorDiv(tile[dim]);
    return builder.loop(steps, best, [&](Index step, ValueRange carried) {
      origin[dim] = start + (step * tile[dim]);
      if (blocks[dim] > 1 && !size.isMultipleOf(blocks[dim]))
        origin[dim] = builder.min(origin[dim], size - tile[dim]);
      return Values{scan(origin, dim + 1, carried[0])};
    })[0];
  }

  void findMaxima(Index worker) {
    Tile results{builder.delinearize(worker, counts), tile};
    for (auto [at, extent, block] :
         llvm::zip_equal(results.origin, results.shape, blocks)) {
      at = at * (block == 1 ? extent : block);
      extent = block == 1 ? extent : 1;
    }
    Value best = scan(results.origin, 0,
                      builder.getZero(VectorType::get(llvm::product_of(tile),
                                                      builder.getF32Type())));

    // Lay the lanes out as rows with one for each result, and fold the rows.
    size_t width = results.countElements();
    SmallVector<size_t> found(width, 0);
    Lanes rows = getLanes(best);
    int64_t lane = 0;
    Tile{results.origin, tile}.forEachElement([&](ArrayRef<int64_t> position) {
      size_t result = 0;
      for (auto [at, extent] : llvm::zip_equal(position, results.shape))
        result = (result * extent) + (extent == 1 ? 0 : at);
      rows[(found[result]++ * width) + result] = {best, lane++};
    });
    while (rows.size() > width) {
      size_t half = llvm::divideCeil(rows.size() / width, 2) * width;
      Values halves = gather(builder, {Lanes(ArrayRef(rows).take_front(half)),
                                       Lanes(ArrayRef(rows).take_back(half))});
      rows = getLanes(Expr(builder, halves[0]).atLeast(halves[1]));
    }
    operands.output.store(builder, results, rows);
  }

  KernelBuilder &builder;
  const Operands &operands;
  /// Along each loop, how many indices share a result; 0 for all.
  Shape blocks;
  Shape tile;
  /// The workers along each loop.
  Indices counts;
  TileMap values;
};

} // namespace

Launch smalti::generateMaximum(KernelBuilder &builder, MapOp op,
                               const Operands &operands) {
  return Maximum(builder, op, operands).generate();
}

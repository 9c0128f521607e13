// The kernel of a map, on any device. The loops are cut into tiles, which are
// transposed in registers, and tiles are grouped into blocks, which keep whole
// cache lines in use. A CPU task walks one block; on a GPU each invocation
// takes one tile, and neighbours share a block.

#include "MapTiling.h"

#include "llvm/Support/FormatVariadic.h"

using namespace smalti;

namespace {

struct Budget {
  int64_t tileRunBytes, tileElements, blockRunBytes, blockElements;
};

/// A digit of a tile's number: `count` steps of `step` elements along `dim`.
struct Digit {
  unsigned dim;
  Index count;
  int64_t step;
};

} // namespace

static constexpr Budget kCpuBudget = {64, 256, 1 << 20, 1 << 15};
static constexpr Budget kGpuBudget = {16, 64, 256, 1 << 14};
static constexpr int64_t kWorkgroupSize = 128;

int64_t smalti::getPlainWorkgroupSize(const KernelBuilder &builder) {
  return builder.isCpu() ? 0 : std::min(kWorkgroupSize, builder.getTarget().getLimit("workgroup-size"));
}

/// An odd number of 4-bit elements leaves half a byte, which is made zero.
static void clearLastNibble(KernelBuilder &builder, const View &output, Index worker) {
  Index elements = output.axes.empty() ? 1 : output.axes[0].extent * output.axes[0].stride;
  if (output.getElementBits() != 4 || elements.isMultipleOf(2))
    return;
  builder.ifLess(worker, elements.mod(2), [&] {
    View{output.memory, output.element, elements, {}}.store(
        builder, {}, getLanes(builder.getZero(VectorType::get(1, builder.getI4Type()))));
  });
}

static Indices getCounts(ArrayRef<Digit> digits) {
  return llvm::map_to_vector(digits, [](Digit digit) { return digit.count; });
}

/// The place that the number `id` spells in `digits`.
static Indices locate(KernelBuilder &builder, Index id, ArrayRef<Digit> digits,
                      size_t rank) {
  Indices origin(rank);
  for (auto [digit, value] :
       llvm::zip_equal(digits, builder.delinearize(id, getCounts(digits))))
    origin[digit.dim] = origin[digit.dim] + (value * digit.step);
  return origin;
}

static void walkBlock(KernelBuilder &builder, const TileMap &map, Tile tile,
                      ArrayRef<Digit> digits) {
  if (digits.empty())
    return map.emit(builder, tile);
  auto [dim, count, step] = digits.front();
  Index start = tile.origin[dim];
  Index all = map.bounds[dim].covered.floorDiv(step);
  if (!all.isMultipleOf(count.getConstant()))
    count = builder.min(count, all - start.floorDiv(step));
  builder.loop(count, [&](Index at) {
    tile.origin[dim] = start + (at * step);
    walkBlock(builder, map, tile, digits.drop_front());
  });
}

Launch smalti::generateMap(KernelBuilder &builder, MapOp op,
                           Operands operands) {
  Launch launch;
  launch.workgroupSize = getPlainWorkgroupSize(builder);
  if (llvm::is_contained(operands.padded, Index(0))) {
    launch.summary = "map of no elements";
    return launch;
  }

  collapseLoops(operands);
  size_t rank = operands.sizes.size();
  const Budget &budget = builder.isCpu() ? kCpuBudget : kGpuBudget;
  Shape tile = growBox(operands, Shape(rank, 1), budget.tileRunBytes,
                       budget.tileElements);
  Shape block =
      growBox(operands, tile, budget.blockRunBytes, budget.blockElements);
  launch.summary = llvm::formatv("map, tile {0} in blocks of {1}",
                                 formatShape(tile), formatShape(block));

  SmallVector<Digit> outer, inner;
  for (unsigned dim : orderLoops(operands, block))
    outer.push_back(
        {dim, operands.padded[dim].ceilDiv(block[dim]), block[dim]});
  for (unsigned dim : orderLoops(operands, tile))
    if (block[dim] != tile[dim])
      inner.push_back({dim, block[dim] / tile[dim], tile[dim]});

  for (View &input : operands.inputs)
    if (input.axes.empty())
      input.preloaded = input.load(builder, {}).front();
  TileMap map{&op.getRegion(),
              operands.inputs,
              operands.output,
              op.getPaddingAttr(),
              {}};
  for (auto [size, padded, extent] :
       llvm::zip_equal(operands.sizes, operands.padded, tile))
    map.bounds.push_back({size, padded, padded.roundUp(extent)});
  Index task = builder.getId(tile::IdKind::Task);

  if (builder.isCpu()) {
    launch.tasks = llvm::product_of(getCounts(outer), Index(1));
    clearLastNibble(builder, operands.output, task);
    walkBlock(builder, map, {locate(builder, task, outer, rank), tile}, inner);
    return launch;
  }

  // Blocks that follow each other along one loop need no idle invocations.
  llvm::erase_if(outer, [](const Digit &digit) { return digit.count == 1; });
  if (!outer.empty() && !inner.empty() && outer.back().dim == inner[0].dim) {
    unsigned dim = outer.pop_back_val().dim;
    inner[0].count = operands.padded[dim].ceilDiv(tile[dim]);
    block[dim] = tile[dim];
  }
  for (auto [bound, extent] : llvm::zip_equal(map.bounds, block))
    bound.covered = bound.padded.roundUp(extent);
  outer.append(inner);
  Index tiles = llvm::product_of(getCounts(outer), Index(1));
  launch.tasks = tiles.ceilDiv(launch.workgroupSize);
  Index id = task * launch.workgroupSize + builder.getId(tile::IdKind::Thread);
  clearLastNibble(builder, operands.output, id);
  builder.ifLess(id, tiles, [&] {
    map.emit(builder, {locate(builder, id, outer, rank), tile});
  });
  return launch;
}

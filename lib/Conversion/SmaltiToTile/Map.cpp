// The kernel of a map, on any device. The loops are cut into tiles, which are
// transposed in registers, and tiles are grouped into blocks, which keep whole
// cache lines in use. A CPU task walks one block; on a GPU each invocation
// takes one tile, and neighbours share a block.

#include "BlockCopy.h"
#include "Lookup.h"
#include "MapTiling.h"

#include "llvm/Support/FormatVariadic.h"

using namespace smalti;
using tile::kCacheLineBytes;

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

static constexpr int64_t kWorkgroupSize = 128;
/// Little enough that several workgroups share a core.
static constexpr int64_t kSharedBytes = 16 << 10;
static constexpr int64_t kCopiedRunBytes = 1024;

static Budget getCpuBudget(plan::TargetAttr target, MapOp op,
                           const Operands &operands) {
  // Arithmetic needs registers of its own, unless it is on bytes.
  bool isLight =
      isIdentity(op.getRegion()) || findWidest(operands).getElementBits() <= 8;
  // The widest tensor streams through a block, while the narrowest stays in L2.
  int64_t narrowest = operands.output.getElementBits();
  for (const View &input : operands.inputs)
    if (isFullSize(operands, input))
      narrowest = std::min(narrowest, input.getElementBits());
  int64_t blockElements =
      8 * (target.getLimit("l2-bytes") / 4) / std::max<int64_t>(narrowest, 8);

  // Smaller blocks share a small tensor out among the cores.
  constexpr int64_t kMinTaskElements = 1 << 15, kTasksPerCore = 4;
  int64_t cores = target.getLimit("cores");
  if (Index elements = llvm::product_of(operands.padded, Index(1));
      cores > 1 && elements.isConstant())
    blockElements =
        std::min(blockElements,
                 std::max(elements.getConstant() / (cores * kTasksPerCore),
                          kMinTaskElements));
  return {kCacheLineBytes, isLight ? 256 : 128, int64_t{1} << 20,
          blockElements};
}

static Budget getGpuBudget(const Operands &operands) {
  Budget budget = {tile::kChunkBytes, 128, 256, 1 << 14};
  if (operands.output.axes.empty())
    return budget;
  // Neighbours' stores merge only if each writes one chunk of a row.
  auto getRunBits = [&] {
    Shape shape = growBox(operands, Shape(operands.sizes.size(), 1),
                          budget.tileRunBytes, budget.tileElements);
    const View &output = operands.output;
    Run first =
        output.findRuns({Indices(shape.size()), shape}, INT64_MAX).front();
    return std::ssize(first.elements) * output.getElementBits();
  };
  bool keepsOrder = llvm::all_of(operands.inputs, [&](const View &input) {
    return !isFullSize(operands, input) || input.axes.empty() ||
           input.axes.back().dim == operands.output.axes.back().dim;
  });
  while (keepsOrder && budget.tileElements > 4 &&
         getRunBits() > 8 * tile::kChunkBytes)
    budget.tileElements /= 2;
  return budget;
}

int64_t smalti::getPlainWorkgroupSize(const KernelBuilder &builder) {
  return builder.isCpu()
             ? 0
             : std::min(kWorkgroupSize,
                        builder.getTarget().getLimit("workgroup-size"));
}

void smalti::clearLastNibble(KernelBuilder &builder, const View &output,
                             Index worker) {
  Index elements = output.capacity;
  if (output.getElementBits() != 4 || elements.isMultipleOf(2))
    return;
  builder.ifLess(worker, elements.mod(2), [&] {
    View{output.memory, output.element, elements, {}}.store(
        builder, {},
        getLanes(builder.getZero(
            VectorType::get(1, getLaneType(builder, output.element)))));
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

/// A CPU's own prefetchers follow only a few streams, and stop at each page.
/// This asks for what the tile will read some steps further along `dim`, and
/// for where it will write if that is the bulk of the traffic.
static void prefetch(KernelBuilder &builder, const TileMap &map,
                     const Tile &tile, unsigned dim) {
  constexpr int64_t kTilesAhead = 4, kBytesAhead = 4096, kManyStreams = 4;
  auto ask = [&](const View &view, int64_t maxStreams) {
    if (view.isRandom || view.axes.empty() || !view.picks.empty() ||
        !view.memory || view.memory.getDefiningOp<tile::AllocOp>() ||
        !view.isDistinctOver(tile))
      return;
    int64_t streams = std::ssize(view.findRuns(tile, INT64_MAX));
    Index bits = view.capacity * view.getElementBits();
    bool isCached =
        bits.isConstant() &&
        bits.getConstant() / 8 <= builder.getTarget().getLimit("l2-bytes");
    if (streams > maxStreams || (isCached && streams < kManyStreams))
      return;
    Tile ahead = tile;
    ahead.origin[dim] =
        tile.origin[dim] +
        (tile.shape[dim] *
         std::max(kTilesAhead, 8 * kBytesAhead / view.getElementBits() /
                                   tile.countElements()));
    view.prefetch(builder, ahead);
  };
  for (const View &view : map.inputs)
    ask(view, INT64_MAX);
  if (llvm::all_of(map.inputs, [&](const View &input) {
        return !input.isDistinctOver(tile) ||
               input.getElementBits() <= map.output.getElementBits();
      }))
    ask(map.output, 2 * kManyStreams);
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
    if (digits.size() == 1)
      prefetch(builder, map, tile, dim);
    walkBlock(builder, map, tile, digits.drop_front());
  });
}

namespace {

class Map {
public:
  Map(KernelBuilder &builder, MapOp op, const Operands &operands)
      : builder(builder), operands(operands), rank(operands.sizes.size()),
        budget(builder.isCpu() ? getCpuBudget(builder.getTarget(), op, operands)
                               : getGpuBudget(operands)),
        tile(growBox(operands, Shape(rank, 1), budget.tileRunBytes,
                     budget.tileElements)),
        map{&op.getRegion(),
            operands.inputs,
            operands.output,
            op.getPaddingAttr(),
            {}} {}

  Launch generate() {
    if (map.output.isImage)
      tile = coverBlocks(map.output, tile);
    chooseBlock();
    launch.workgroupSize = getPlainWorkgroupSize(builder);
    launch.summary =
        llvm::formatv("map, tile {0} in {1}blocks of {2}", formatShape(tile),
                      copied.empty() ? "" : "copied ", formatShape(block));

    // A CPU's prefetchers follow the widest tensor. A GPU cares most for its
    // stores, unless those go to a copy.
    const View &lead = builder.isCpu() ? findWidest(operands)
                       : copied.empty() || map.inputs.empty()
                           ? operands.output
                           : findWidestInput();
    for (unsigned dim :
         orderLoops(builder.isCpu() ? lead : operands.output, block))
      outer.push_back(
          {dim, operands.padded[dim].ceilDiv(block[dim]), block[dim]});
    for (unsigned dim : orderLoops(lead, tile))
      if (block[dim] != tile[dim])
        inner.push_back({dim, block[dim] / tile[dim], tile[dim]});

    for (View &input : map.inputs)
      if (input.isUniform())
        input.preloaded = input.load(builder, {}).front();
    for (auto [size, padded, extent] :
         llvm::zip_equal(operands.sizes, operands.padded, tile))
      map.bounds.push_back({size, padded, padded.roundUp(extent)});

    if (builder.isCpu() || !copied.empty())
      emitBlockPerTask();
    else
      emitTilePerInvocation();
    return launch;
  }

private:
  const View &findWidestInput() const {
    return *llvm::max_element(map.inputs, [&](const View &a, const View &b) {
      return std::pair(isFullSize(operands, a), a.getElementBits()) <
             std::pair(isFullSize(operands, b), b.getElementBits());
    });
  }

  /// Whether the view is better reached through a copy of each block.
  bool needsCopy(const View &view) const {
    if (view.isRandom || view.isImage || view.isWindow || view.axes.empty() ||
        !isFullSize(operands, view) ||
        llvm::any_of(view.axes, [](const View::Axis &axis) {
          return axis.dim == Layout::kNoDim;
        }))
      return false;
    constexpr int64_t kManyRuns = 4, kShortRun = 16;
    int64_t bits = view.getElementBits();
    int64_t runs = std::ssize(view.findRuns({Indices(rank), tile}, INT64_MAX));
    int64_t length = llvm::product_of(tile) / runs;
    auto splits = [&](int64_t bytes) {
      return !hasWholeUnits(view, tile, 8 * bytes);
    };
    bool isOutput = &view == &map.output;
    if (!builder.isCpu())
      return isOutput && bits <= tile::kWordBits &&
             splits(length * bits < 8 * kCacheLineBytes ? tile::kWordBits / 8
                                                        : tile::kChunkBytes);
    if (bits == 4 && (splits(1) || (runs > 1 && length < kShortRun)))
      return true;
    // Parts of cache lines in many rows at once.
    return isOutput && runs >= kManyRuns && splits(kCacheLineBytes) &&
           llvm::all_of(view.axes, std::mem_fn(&View::Axis::isOuter));
  }

  bool hasWordLengths(const Shape &shape) const {
    return llvm::all_of(map.output.findRuns({Indices(rank), shape}, INT64_MAX),
                        [&](const Run &run) {
                          return run.elements.size() *
                                     map.output.getElementBits() %
                                     tile::kWordBits ==
                                 0;
                        });
  }

  /// Even in a copy, a GPU writes part of a word with atomics.
  void growTileToWords() {
    constexpr int64_t kMaxElements = 256;
    const View &output = map.output;
    for (const Shape &base : {tile, coverBlocks(output, tile)})
      for (int64_t factor : {1, 2, 4, 8})
        for (size_t dim : llvm::seq(rank)) {
          Shape wider = base;
          wider[dim] *= factor;
          if (llvm::product_of(wider) <= kMaxElements &&
              hasWordLengths(wider)) {
            tile = wider;
            return;
          }
        }
  }

  void chooseBlock() {
    int64_t copiedBits = 0;
    for (View &view :
         llvm::concat<View>(map.inputs, MutableArrayRef(map.output))) {
      if (!needsCopy(view))
        continue;
      copied.push_back(&view);
      copiedBits += getLaneType(builder, view.element).getIntOrFloatBitWidth();
    }
    if (!copied.empty() && !builder.isCpu())
      growTileToWords();
    Shape unit = tile;
    for (const View *view : copied)
      unit = coverBlocks(*view, unit);

    // On a GPU, padding the runs may take twice as much again.
    plan::TargetAttr target = builder.getTarget();
    int64_t bytes =
        builder.isCpu()
            ? target.getLimit("l2-bytes") / 4
            : std::min(target.getLimit("shared-bytes") / 3, kSharedBytes);
    int64_t elements = copied.empty() ? 0 : 8 * bytes / copiedBits;
    if (llvm::product_of(unit) > elements) {
      copied.clear();
      block =
          growBox(operands, tile, budget.blockRunBytes, budget.blockElements);
      return;
    }
    if (builder.isCpu())
      elements = std::min(elements, budget.blockElements);
    block = growBox(operands, unit, kCopiedRunBytes, elements);
  }

  void emitBlockPerTask() {
    launch.tasks = llvm::product_of(getCounts(outer), Index(1));
    Index task = builder.getId(tile::IdKind::Task);
    clearLastNibble(builder, operands.output, task);
    Indices origin = locate(builder, task, outer, rank);
    std::optional<BlockCopy> written;
    for (View *view : copied) {
      BlockCopy copy(builder, *view, {origin, block});
      *view = copy.getView();
      if (view == &map.output)
        written.emplace(copy);
      else
        copy.fetch();
    }
    if (builder.isCpu()) {
      walkBlock(builder, map, {origin, tile}, inner);
    } else {
      coverBlocksWithBounds();
      builder.shareOut(llvm::product_of(getCounts(inner), Index(1)),
                       launch.workgroupSize, [&](Index number) {
                         map.emit(builder, Tile{origin, tile}.movedBy(locate(
                                               builder, number, inner, rank)));
                       });
    }
    if (written)
      written->flush();
  }

  void coverBlocksWithBounds() {
    for (auto [bound, extent] : llvm::zip_equal(map.bounds, block))
      bound.covered = bound.padded.roundUp(extent);
  }

  void emitTilePerInvocation() {
    // Blocks that follow each other along one loop need no idle invocations.
    llvm::erase_if(outer, [](const Digit &digit) { return digit.count == 1; });
    if (!outer.empty() && !inner.empty() && outer.back().dim == inner[0].dim) {
      unsigned dim = outer.pop_back_val().dim;
      inner[0].count = operands.padded[dim].ceilDiv(tile[dim]);
      block[dim] = tile[dim];
    }
    coverBlocksWithBounds();
    outer.append(inner);
    Index tiles = llvm::product_of(getCounts(outer), Index(1));
    // Starting up, and work on run-time parameters, are shared by several
    // tiles.
    constexpr int64_t kManyTiles = 1 << 20;
    bool hasSetUp = llvm::product_of(tile) <= 4 ||
                    llvm::any_of(map.inputs, [](const View &input) {
                      return input.axes.empty();
                    });
    int64_t rounds =
        hasSetUp && (!tiles.isConstant() || tiles.getConstant() >= kManyTiles)
            ? 4
            : 1;
    int64_t invocations = launch.workgroupSize;
    launch.tasks = tiles.ceilDiv(rounds * invocations);
    Index first = builder.getId(tile::IdKind::Task) * (rounds * invocations) +
                  builder.getId(tile::IdKind::Thread);
    clearLastNibble(builder, operands.output, first);
    builder.ifLess(first, tiles, [&] {
      Index left = builder.fix(tiles - first).ceilDiv(invocations);
      builder.loop(
          rounds == 1 ? 1 : builder.min(left, rounds), [&](Index round) {
            map.emit(builder, {locate(builder, first + (round * invocations),
                                      outer, rank),
                               tile});
          });
    });
  }

  KernelBuilder &builder;
  const Operands &operands;
  size_t rank;
  Budget budget;
  Shape tile, block;
  TileMap map;
  /// Those of the map's views that go through a BlockCopy.
  SmallVector<View *> copied;
  /// The digits that number the blocks, and the tiles in one.
  SmallVector<Digit> outer, inner;
  Launch launch;
};

} // namespace

Launch smalti::generateMap(KernelBuilder &builder, MapOp op,
                           Operands operands) {
  if (llvm::is_contained(operands.padded, Index(0)))
    return {0, getPlainWorkgroupSize(builder), 0, "map of no elements"};
  tabulateIfCheaper(op, builder.getTarget());
  collapseLoops(operands, [](int, int) { return true; });
  return Map(builder, op, operands).generate();
}

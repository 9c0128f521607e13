#include "TileMap.h"

#include "smalti/Support/Expr.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace smalti;

/// Groups a tile's elements into vectors that need no shuffling in the widest
/// tensor, which leaves any transposing to narrower ones. A vector fills a
/// register with the narrowest type.
static SmallVector<SmallVector<int64_t>>
groupElements(KernelBuilder &builder, const TileMap &map, const Tile &tile) {
  const View *widest = &map.output;
  int64_t narrowestBits = map.output.getElementBits();
  for (const View &input : map.inputs) {
    if (input.isRandom || !input.isDistinctOver(tile))
      continue;
    if (input.getElementBits() > widest->getElementBits())
      widest = &input;
    narrowestBits = std::min(narrowestBits, input.getElementBits());
  }
  int64_t length =
      8 * builder.getVectorBytes() / std::max<int64_t>(narrowestBits, 8);

  SmallVector<SmallVector<int64_t>> groups;
  size_t lastRun = 0;
  for (const Run &run : widest->findRuns(tile, length)) {
    size_t size = run.elements.size();
    if (size != lastRun || !llvm::has_single_bit(size) ||
        std::ssize(groups.back()) == length)
      groups.emplace_back();
    groups.back().append(run.elements);
    lastRun = size;
  }
  return groups;
}

namespace {

/// Cuts a tile at the bounds into pieces whose shapes are static, so that no
/// access needs a mask. A static edge gets a piece of its exact size; a
/// run-time one is walked in slices of 1.
class EdgeSplitter {
public:
  EdgeSplitter(KernelBuilder &builder, const TileMap &map, const Tile &tile,
               TileMap::Source first)
      : builder(builder), map(map), tile(tile), first(first) {}

  /// `stored` is the part to write, relative to the tile's origin; `valid` is
  /// how much of it is not padding.
  void split(Tile stored, Shape valid, size_t dim) {
    if (dim == stored.shape.size())
      return emitPiece(stored, valid);

    Bound bound = map.bounds[dim];
    Index origin = tile.origin[dim];
    int64_t extent = stored.shape[dim];
    auto piece = [&](Index at, int64_t validExtent, int64_t storedExtent) {
      stored.origin[dim] = at;
      stored.shape[dim] = storedExtent;
      valid[dim] = validExtent;
      split(stored, valid, dim + 1);
    };
    // In a piece that is all padding, only where the padding ends matters.
    if (llvm::is_contained(valid, 0))
      bound.size = bound.padded;
    if (bound.covered == bound.size)
      return piece(0, extent, extent);

    builder.ifLess(
        origin + (extent - 1), bound.size, [&] { piece(0, extent, extent); },
        [&] {
          if (bound.size.isConstant())
            splitStaticEdge(bound, origin, extent, piece);
          else if (map.output.isImage &&
                   map.output.axes.back().dim == static_cast<int>(dim))
            splitTexelEdge(bound, origin, extent, piece);
          else
            splitDynamicEdge(bound, origin, extent, piece);
        });
  }

private:
  using Piece = function_ref<void(Index, int64_t, int64_t)>;

  void splitStaticEdge(const Bound &bound, Index origin, int64_t extent,
                       Piece piece) {
    int64_t size = bound.size.getConstant(),
            padded = bound.padded.getConstant();
    int64_t edge = size - (size % extent), next = llvm::alignTo(size, extent);
    int64_t paddedEdge = padded - (padded % extent);
    // Each case runs if the origin is below its end, and no earlier one did.
    struct Case {
      int64_t end, valid, stored;
    };
    SmallVector<Case> cases;
    if (edge < size)
      cases.push_back({next, size - edge, std::min(extent, padded - edge)});
    if (next < paddedEdge)
      cases.push_back({paddedEdge, 0, extent});
    if (next <= paddedEdge && paddedEdge < padded)
      cases.push_back({paddedEdge + extent, 0, padded - paddedEdge});

    std::function<void(ArrayRef<Case>)> emitCases = [&](ArrayRef<Case> rest) {
      if (rest.empty())
        return;
      auto emitFirst = [&] { piece(0, rest[0].valid, rest[0].stored); };
      if (bound.covered == rest[0].end)
        return emitFirst();
      builder.ifLess(origin, rest[0].end, emitFirst,
                     [&] { emitCases(rest.drop_front()); });
    };
    emitCases(cases);
  }

  void splitDynamicEdge(const Bound &bound, Index origin, int64_t extent,
                        Piece piece) {
    auto countBelow = [&](Index end) {
      return builder.min(builder.max(end, origin), origin + extent) - origin;
    };
    Index valid = bound.size.isMultipleOf(extent) ? 0 : countBelow(bound.size);
    builder.loop(valid, [&](Index at) { piece(at, 1, 1); });
    if (bound.padded != bound.size)
      builder.loop(valid, countBelow(bound.padded),
                   [&](Index at) { piece(at, 0, 1); });
  }

  /// Along a texture's packed dimension, in whole texels.
  void splitTexelEdge(const Bound &bound, Index origin, int64_t extent,
                      Piece piece) {
    Index valid = builder.fix(builder.max(bound.size, origin) - origin);
    Index whole = valid.floorDiv(kTexelElements),
          rest = valid.mod(kTexelElements);
    if (extent > kTexelElements)
      builder.loop(whole, [&](Index at) {
        piece(at * kTexelElements, kTexelElements, kTexelElements);
      });
    for (int64_t count : llvm::seq<int64_t>(1, kTexelElements))
      builder.ifElse(Expr(builder, builder.getValue(rest)).equals(count), [&] {
        piece(whole * kTexelElements, count, kTexelElements);
      });
  }

  Lanes compute(const Tile &part) {
    SmallVector<Lanes> arguments;
    if (first)
      arguments.push_back(first(part));
    return map.compute(builder, part.movedBy(tile.origin), arguments);
  }

  Lanes getPadding() {
    Type storage = getLaneType(builder, map.output.element);
    Value scalar =
        map.padding
            ? reinterpret(builder,
                          arith::ConstantOp::create(builder, map.padding),
                          storage)
            : builder.getZero(storage);
    return getLanes(splat(builder, scalar, 1));
  }

  void emitPiece(const Tile &stored, const Shape &valid) {
    Lanes computed, lanes;
    if (!llvm::is_contained(valid, 0))
      computed = compute({stored.origin, valid});
    Lanes padding = valid == stored.shape ? Lanes() : getPadding();
    const Lane *next = computed.begin();
    stored.forEachElement([&](ArrayRef<int64_t> position) {
      bool isValid = std::equal(position.begin(), position.end(), valid.begin(),
                                std::less());
      lanes.push_back(isValid ? *next++ : padding.front());
    });
    map.output.store(builder, stored.movedBy(tile.origin), lanes);
  }

  KernelBuilder &builder;
  const TileMap &map;
  const Tile &tile;
  TileMap::Source first;
};

} // namespace

Lanes TileMap::compute(KernelBuilder &builder, const Tile &tile,
                       SmallVector<Lanes> arguments) const {
  for (const View &input : inputs)
    arguments.push_back(input.load(builder, tile));
  return applyRegion(builder, *region, arguments,
                     groupElements(builder, *this, tile));
}

void TileMap::emit(KernelBuilder &builder, const Tile &tile,
                   Source first) const {
  EdgeSplitter(builder, *this, tile, first)
      .split({Indices(tile.shape.size()), tile.shape}, tile.shape, 0);
}

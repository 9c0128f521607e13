#include "Staging.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <numeric>

using namespace smalti;

/// The banks of shared memory span this many 16-byte chunks.
static constexpr int64_t kBankChunks = 8;

Staging::Staging(KernelBuilder &builder, const Product &product,
                 ArrayRef<Index> origin, int64_t minBytes)
    : builder(builder), product(product), origin(origin),
      invocation(builder.getId(tile::IdKind::Thread)),
      invocations(getWorkgroupSize(product.config, builder.getTarget())) {
  for (Side side : kSides)
    tiles.emplace_back(product.op, product.config, side,
                       isKContiguous(product.op, side));
  memory = tile::AllocOp::create(
      builder, std::max(minBytes, tiles[0].getBytes() + tiles[1].getBytes()));
}

std::pair<unsigned, unsigned> Staging::getDims(Side side) const {
  unsigned free = product.op.getFreeDim(side);
  return getTile(side).kContiguous ? std::pair(free, product.k)
                                   : std::pair(product.k, free);
}

View Staging::getView(Side side) const {
  const StagedTile &tile = getTile(side);
  int64_t firstBit = side == Side::Lhs ? 0 : 8 * tiles[0].getBytes();
  auto [row, column] = getDims(side);
  return View::getMatrix(memory, tile.element,
                         firstBit / tile.element.getIntOrFloatBitWidth(), row,
                         column, tile.rowStride);
}

SmallVector<Tile> Staging::getShare(Side side) const {
  const StagedTile &tile = getTile(side);
  auto [row, column] = getDims(side);
  int64_t elements = tile.rows * tile.columns;
  int64_t word = 32 / tile.element.getIntOrFloatBitWidth();
  int64_t chunk =
      8 * tile::kChunkBytes / product.getInputs(side).front().getElementBits();
  int64_t run = std::min(
      {chunk, tile.columns, std::max(elements / invocations, 4 * word)});
  int64_t runs = elements / run, runsInRow = tile.columns / run;

  // In a small tile, spare invocations repeat the reads of the others.
  Index first = runs < invocations ? invocation.mod(runs) : invocation;
  // Eight neighbours write at once. In short padded rows they meet in no bank
  // if their rows are as many apart as a row has runs.
  auto spreadOverBanks = [&](Index index) {
    if (runsInRow >= kBankChunks || tile.rows < kBankChunks)
      return index;
    int64_t together = kBankChunks / runsInRow;
    return (index.floorDiv(kBankChunks) * kBankChunks) +
           (index.mod(together) * runsInRow) +
           index.mod(kBankChunks).floorDiv(together);
  };
  SmallVector<Tile> share;
  for (int64_t done = 0; done < runs; done += invocations) {
    Tile &piece = share.emplace_back(
        Tile{Indices(origin.size()), Shape(origin.size(), 1)});
    piece.origin[row] = spreadOverBanks((first + done).floorDiv(runsInRow));
    piece.origin[column] = (first + done).mod(runsInRow) * run;
    piece.shape[column] = run;
  }
  return share;
}

SmallVector<Tile> Staging::cutAtEdges(Side side, const Tile &piece) const {
  unsigned column = getDims(side).second;
  int64_t length =
      std::gcd(piece.shape[column], product.sizes[column].getKnownDivisor());
  SmallVector<Tile> parts(piece.shape[column] / length, piece);
  for (auto [index, part] : llvm::enumerate(parts)) {
    part.origin[column] = part.origin[column] + Index(index) * length;
    part.shape[column] = length;
  }
  return parts;
}

Values Staging::fetch(Index step) {
  ArrayRef<int64_t> extents = product.config.getTile();
  Values fetched;
  for (Side side : kSides) {
    for (const Tile &piece : getShare(side)) {
      SmallVector<Lanes> inputs(product.getInputs(side).size());
      for (Tile part : cutAtEdges(side, piece)) {
        // A part past an edge reads the last one inside instead.
        for (auto [dim, at] : llvm::enumerate(part.origin)) {
          int64_t extent = dim < product.m ? 1 : extents[dim - product.m];
          at = at + (dim == product.k ? step * extent : origin[dim]);
          Index size = product.sizes[dim];
          if (!size.isMultipleOf(extent) || size != product.padded[dim])
            at = builder.min(at, size - part.shape[dim]);
        }
        for (auto [lanes, view] : zip_equal(inputs, product.getInputs(side)))
          lanes.append(view.load(builder, part));
      }
      for (const Lanes &lanes : inputs)
        fetched.append(gather(builder, lanes));
    }
  }
  return fetched;
}

/// The factors that `inputs` give for `piece`, as they are staged.
Lanes Staging::finishFactors(Side side, const Tile &piece, Index step,
                             ValueRange inputs) {
  Lanes lanes = applyRegion(builder, product.op.getFactorRegion(side),
                            llvm::map_to_vector(inputs, getLanes),
                            llvm::to_vector(llvm::seq(piece.countElements())));
  Type factor = product.op.getFactorType(side), staged = getTile(side).element;
  if (factor != staged)
    lanes = getLanes(widenFactor(
        builder, reinterpret(builder, gather(builder, lanes).front(), factor),
        staged));

  int64_t depth = product.config.getTile()[2];
  if (product.sizes[product.k].isMultipleOf(depth))
    return lanes;
  Lanes masked;
  for (const Tile &part : cutAtEdges(side, piece)) {
    Lanes own(ArrayRef(lanes).slice(masked.size(), part.countElements()));
    Value vector = gather(builder, own).front();
    Value isInside = builder.isLess(step * depth + part.origin[product.k],
                                    product.sizes[product.k]);
    masked.append(getLanes(arith::SelectOp::create(
        builder, isInside, vector, builder.getZero(vector.getType()))));
  }
  return masked;
}

void Staging::commit(Index step, ValueRange fetched) {
  for (Side side : kSides) {
    size_t inputs = product.getInputs(side).size();
    SmallVector<Tile> share = getShare(side);
    int64_t writers = getTile(side).rows * getTile(side).columns /
                      share.front().countElements();
    for (const Tile &piece : share) {
      Lanes lanes =
          finishFactors(side, piece, step, fetched.take_front(inputs));
      fetched = fetched.drop_front(inputs);
      auto store = [&] { getView(side).store(builder, piece, lanes); };
      if (writers < invocations)
        builder.ifLess(invocation, writers, store);
      else
        store();
    }
  }
}

Values Staging::accumulate(ValueRange sums,
                           function_ref<Values(ValueRange)> multiply) {
  Index steps = product.sizes[product.k].ceilDiv(product.config.getTile()[2]);
  if (llvm::is_contained(product.sizes, Index(0)))
    return sums;

  Values carried(sums);
  carried.append(builder.valuesIfLess(0, steps, [&] { return fetch(0); }));
  Values results =
      builder.loop(steps, carried, [&](Index step, ValueRange state) {
        commit(step, state.drop_front(sums.size()));
        builder.barrier();
        Values next = fetch(builder.min(step + 1, steps - 1));
        Values updated = multiply(state.take_front(sums.size()));
        builder.barrier();
        updated.append(next);
        return updated;
      });
  results.truncate(sums.size());
  return results;
}

#include "Staging.h"

#include <numeric>

using namespace smalti;

/// The banks of shared memory span this many 16-byte chunks.
static constexpr int64_t kBankChunks = 8;

Staging::Staging(KernelBuilder &builder, const Product &product,
                 ArrayRef<Index> origin, int64_t minBytes)
    : builder(builder), product(product), origin(origin),
      depth(product.config.getTile()[2]),
      group(std::gcd(product.op.getGroupSize(), depth)),
      invocation(builder.getId(tile::IdKind::Thread)),
      invocations(getWorkgroupSize(product.config, builder.getTarget())) {
  Type type = getStagedType(product.op, *product.config.getFamily());
  Indices corner(origin.size());
  int64_t bytes = 0;
  SmallVector<View *> views;
  for (Side side : kSides) {
    int64_t extent = product.config.getTile()[side == Side::Rhs];
    SideStage &stage = stages.emplace_back(SideStage{
        side, StagedTile(type, extent, depth, isKContiguous(product.op, side)),
        Factors(builder, product, side, type, !type.isInteger())});
    auto [row, column] = getDims(stage);
    stage.view =
        View::getMatrix(nullptr, type, 8 * bytes / type.getIntOrFloatBitWidth(),
                        row, column, stage.tile.rowStride);
    stage.share = shareFactors(stage);
    views.push_back(&stage.view);
    bytes += stage.tile.getBytes();
    if (!type.isInteger() || !product.op.isScaled(side))
      continue;

    stage.scales =
        View::getMatrix(nullptr, builder.getF32Type(), bytes / 4, product.k,
                        product.op.getFreeDim(side), extent);
    stage.scales.axes.front().divisor = group;
    stage.scaleShare = shareOut(depth / group * extent, [&](Index number) {
      return product.getTile(side, corner, number.mod(extent),
                             number.floorDiv(extent) * group, 1, 1);
    });
    views.push_back(&stage.scales);
    bytes += depth / group * extent * 4;
  }
  memory = tile::AllocOp::create(builder, std::max(minBytes, bytes));
  for (View *view : views)
    view->memory = memory;
}

std::pair<unsigned, unsigned> Staging::getDims(const SideStage &stage) const {
  unsigned free = product.op.getFreeDim(stage.side);
  return stage.tile.kContiguous ? std::pair(free, product.k)
                                : std::pair(product.k, free);
}

Staging::Share Staging::shareOut(int64_t count,
                                 function_ref<Tile(Index)> locate) const {
  Share share{{}, count};
  Index first = count < invocations ? invocation.mod(count) : invocation;
  for (int64_t done = 0; done < count; done += invocations)
    share.pieces.push_back(locate(first + done));
  return share;
}

Staging::Share Staging::shareFactors(const SideStage &stage) const {
  const StagedTile &tile = stage.tile;
  auto [row, column] = getDims(stage);
  const View &source = product.getInputs(stage.side).front();
  int64_t elements = tile.rows * tile.columns;
  int64_t word = 32 / std::min<int64_t>(tile.element.getIntOrFloatBitWidth(),
                                        source.getElementBits());
  int64_t staged = 8 * tile::kChunkBytes / tile.element.getIntOrFloatBitWidth();
  int64_t chunk = 8 * tile::kChunkBytes / source.getElementBits();
  // Narrowed factors take two loads, to be written in one piece.
  int64_t run = std::min({std::max(chunk, staged), tile.columns,
                          std::max({elements / invocations, staged, word})});
  int64_t runsInRow = tile.columns / run;

  // In panels, the next run in memory is of the next row.
  int64_t panel = 1, runsInPanel = runsInRow;
  for (const View::Axis &axis : source.axes) {
    int64_t stride = axis.stride.isConstant() ? axis.stride.getConstant() : 0;
    if (axis.dim == static_cast<int>(row) && axis.divisor == 1 &&
        !axis.isOuter() && tile.rows % axis.block == 0 && stride != 0 &&
        stride % run == 0 && tile.columns % stride == 0)
      std::tie(panel, runsInPanel) = std::pair(axis.block, stride / run);
  }
  // Eight neighbours write at once. In short padded rows they meet in no bank
  // if their rows are as many apart as a row has chunks.
  int64_t chunks = runsInPanel * std::max<int64_t>(run / staged, 1);
  auto spreadOverBanks = [&](Index index) {
    if (runsInPanel == 1 || chunks >= kBankChunks || run > staged ||
        tile.rows < kBankChunks)
      return index;
    int64_t together = kBankChunks / chunks;
    return (index.floorDiv(kBankChunks) * kBankChunks) +
           (index.mod(together) * chunks) +
           index.mod(kBankChunks).floorDiv(together);
  };
  return shareOut(elements / run, [&, row = row,
                                   column = column](Index number) {
    Indices digits =
        builder.delinearize(number, {tile.rows / panel, runsInRow / runsInPanel,
                                     panel, runsInPanel});
    Tile piece{Indices(origin.size()), Shape(origin.size(), 1)};
    piece.origin[row] = spreadOverBanks((digits[0] * panel) + digits[2]);
    piece.origin[column] = ((digits[1] * runsInPanel) + digits[3]) * run;
    piece.shape[column] = run;
    return piece;
  });
}

Values Staging::fetch(Index step) {
  // As a symbol, so that every fetch has the same loads.
  Indices offset = origin;
  offset[product.k] = builder.wrap(builder.getValue(step)) * depth;
  SmallVector<Lanes> loads;
  auto load = [&](Side side, size_t input, const Tile &piece) {
    loads.push_back(product.loadInside(
        builder, side, input, piece.movedBy(offset), /*mayPassK=*/true));
  };
  for (const SideStage &stage : stages) {
    for (const Tile &piece : stage.share.pieces)
      for (size_t input : llvm::seq(stage.factors.countInputs()))
        load(stage.side, input, piece);
    for (const Tile &piece : stage.scaleShare.pieces)
      load(stage.side, stage.factors.countInputs(), piece);
  }
  return parcel.pack(loads);
}

Lanes Staging::clearPastK(const Tile &piece, Index step, const Lanes &lanes) {
  Index size = product.sizes[product.k];
  int64_t length =
      piece.shape[product.k] == 1
          ? std::ssize(lanes)
          : std::gcd(piece.shape[product.k], size.getKnownDivisor());
  Lanes cleared;
  for (int64_t at = 0; at < std::ssize(lanes); at += length)
    cleared.append(
        product.clearPastK(builder, ArrayRef(lanes).slice(at, length),
                           step * depth + piece.origin[product.k] + at));
  return cleared;
}

void Staging::commit(Index step, ValueRange fetched) {
  SmallVector<Lanes> loads = parcel.unpack(fetched);
  auto take = [next = loads.begin()]() mutable { return *next++; };
  auto ifWriter = [&](const Share &share, function_ref<void()> write) {
    if (share.writers < invocations)
      builder.ifLess(invocation, share.writers, write);
    else
      write();
  };
  Index size = product.sizes[product.k];
  for (const SideStage &stage : stages) {
    for (const Tile &piece : stage.share.pieces) {
      SmallVector<Lanes> inputs(stage.factors.countInputs());
      std::ranges::generate(inputs, std::ref(take));
      ifWriter(stage.share, [&] {
        Lanes lanes = stage.factors.apply(builder, inputs);
        auto store = [&] { stage.view.store(builder, piece, lanes); };
        auto storeCleared = [&] {
          stage.view.store(builder, piece, clearPastK(piece, step, lanes));
        };
        if (size.isMultipleOf(depth))
          store();
        else if (size.isMultipleOf(piece.shape[product.k]))
          storeCleared();
        else
          builder.ifLess(size, (step + 1) * depth, storeCleared, store);
      });
    }
    for (const Tile &piece : stage.scaleShare.pieces) {
      Value scale = getScale(builder, product, stage.side, take().front());
      ifWriter(stage.scaleShare, [&] {
        stage.scales.store(builder, piece, getLanes(splat(builder, scale, 1)));
      });
    }
  }
}

Values Staging::accumulate(ValueRange sums,
                           function_ref<Values(ValueRange)> multiply) {
  Index steps = product.sizes[product.k].ceilDiv(depth);
  if (llvm::is_contained(product.sizes, Index(0)))
    return sums;

  Values carried(sums);
  carried.append(steps.isConstant() ? fetch(0)
                                    : builder.valuesIfLess(
                                          0, steps, [&] { return fetch(0); }));
  Values results =
      builder.loop(steps, carried, [&](Index step, ValueRange state) {
        commit(step, state.drop_front(sums.size()));
        Values next = fetch(builder.min(step + 1, steps - 1));
        builder.barrier();
        Values updated = multiply(state.take_front(sums.size()));
        builder.barrier();
        updated.append(next);
        return updated;
      });
  results.truncate(sums.size());
  return results;
}

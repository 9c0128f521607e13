#ifndef SMALTI_LIB_CONVERSION_SMALTITOTILE_STAGING_H
#define SMALTI_LIB_CONVERSION_SMALTITOTILE_STAGING_H

#include "Generators.h"
#include "smalti/Dialect/Smalti/Transforms/Config.h"

namespace smalti {

/// The loop along K that both GPU products share. A workgroup brings a tile of
/// each side into shared memory, multiplies from there, and meanwhile has the
/// next tiles on their way into registers. Ragged edges end here: the staged
/// tiles are whole, with zeros past K.
class Staging {
public:
  /// The shared memory is at least `minBytes`, for use after the loop.
  Staging(KernelBuilder &builder, const Product &product,
          ArrayRef<Index> origin, int64_t minBytes);

  /// Runs `multiply` on the sums once for each staged pair of tiles.
  Values accumulate(ValueRange sums, function_ref<Values(ValueRange)> multiply);

  Value getMemory() const { return memory; }
  const StagedTile &getTile(Side side) const {
    return tiles[side == Side::Rhs];
  }
  /// Indexed by positions within the workgroup's tile.
  View getView(Side side) const;

private:
  /// The loops along a staged tile's rows and columns.
  std::pair<unsigned, unsigned> getDims(Side side) const;
  /// What this invocation moves, as positions within the workgroup's tile.
  SmallVector<Tile> getShare(Side side) const;
  /// Cuts `piece` so that each part is wholly inside or outside the operand.
  SmallVector<Tile> cutAtEdges(Side side, const Tile &piece) const;
  Values fetch(Index step);
  void commit(Index step, ValueRange fetched);
  Lanes finishFactors(Side side, const Tile &piece, Index step,
                      ValueRange inputs);

  KernelBuilder &builder;
  const Product &product;
  Indices origin;
  SmallVector<StagedTile, 2> tiles;
  Value memory;
  Index invocation;
  int64_t invocations;
};

} // namespace smalti

#endif // SMALTI_LIB_CONVERSION_SMALTITOTILE_STAGING_H

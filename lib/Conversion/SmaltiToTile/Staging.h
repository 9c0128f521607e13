#ifndef SMALTI_LIB_CONVERSION_SMALTITOTILE_STAGING_H
#define SMALTI_LIB_CONVERSION_SMALTITOTILE_STAGING_H

#include "Parcel.h"
#include "Product.h"

namespace smalti {

/// The loop along K that the GPU's tiled products share. A workgroup brings a
/// tile of each side into shared memory, decoding it on the way, multiplies
/// from there, and meanwhile has the next tiles on their way into registers.
/// Ragged edges end here: the staged tiles are whole, with zeros past K.
class Staging {
public:
  /// The shared memory is at least `minBytes`, for use after the loop.
  Staging(KernelBuilder &builder, const Product &product,
          ArrayRef<Index> origin, int64_t minBytes);

  /// Runs `multiply` on the sums once for each staged pair of tiles.
  Values accumulate(ValueRange sums, function_ref<Values(ValueRange)> multiply);

  Value getMemory() const { return memory; }
  const StagedTile &getTile(Side side) const { return getStage(side).tile; }
  /// Indexed by positions within the workgroup's tile.
  const View &getView(Side side) const { return getStage(side).view; }
  /// The same for the f32 scales of a side whose factors stay integers, or
  /// null.
  const View *getScales(Side side) const {
    return getStage(side).scales.memory ? &getStage(side).scales : nullptr;
  }
  /// The length along K for which each of those holds.
  int64_t getGroup() const { return group; }

private:
  /// What this invocation moves of a tile, as positions within the tile.
  struct Share {
    SmallVector<Tile> pieces;
    /// In a small tile, spare invocations repeat the reads of the others.
    int64_t writers;
  };

  struct SideStage {
    Side side;
    StagedTile tile;
    Factors factors;
    View view = {}, scales = {};
    Share share = {}, scaleShare = {};
  };

  const SideStage &getStage(Side side) const {
    return stages[side == Side::Rhs];
  }
  /// The loops along a staged tile's rows and columns.
  std::pair<unsigned, unsigned> getDims(const SideStage &stage) const;
  Share shareOut(int64_t count, function_ref<Tile(Index)> locate) const;
  Share shareFactors(const SideStage &stage) const;
  Values fetch(Index step);
  void commit(Index step, ValueRange fetched);
  Lanes clearPastK(const Tile &piece, Index step, const Lanes &lanes);

  KernelBuilder &builder;
  const Product &product;
  Indices origin;
  int64_t depth, group;
  SmallVector<SideStage, 2> stages;
  Value memory;
  Index invocation;
  int64_t invocations;
  Parcel parcel;
};

} // namespace smalti

#endif // SMALTI_LIB_CONVERSION_SMALTITOTILE_STAGING_H

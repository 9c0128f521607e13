// Applying a scalar region to a tile. Maps, the factors of products and their
// epilogues all go through here, on every device.

#ifndef SMALTI_LIB_CONVERSION_SMALTITOTILE_TILEMAP_H
#define SMALTI_LIB_CONVERSION_SMALTITOTILE_TILEMAP_H

#include "Vectorize.h"

namespace smalti {

/// Where one loop ends.
struct Bound {
  /// Elements lie below `size`, and the result's padding below `padded`.
  Index size, padded;
  /// No tile reaches past this.
  Index covered;
};

/// Writes tiles of `output` from a scalar region over `inputs`.
struct TileMap {
  /// Gives values for a part of the tile, placed relative to the tile's origin.
  using Source = function_ref<Lanes(const Tile &)>;

  /// The region's value at each element of a tile that is wholly inside.
  /// `arguments` are those that come before the inputs'.
  Lanes compute(KernelBuilder &builder, const Tile &tile,
                SmallVector<Lanes> arguments = {}) const;
  /// Computes what lies within `bounds` of `tile`, whose origin must be a
  /// multiple of its shape. `first`, if given, supplies the region's first
  /// argument.
  void emit(KernelBuilder &builder, const Tile &tile,
            Source first = nullptr) const;

  Region *region;
  SmallVector<View> inputs;
  View output;
  /// Null for zero.
  TypedAttr padding;
  SmallVector<Bound> bounds;
};

} // namespace smalti

#endif // SMALTI_LIB_CONVERSION_SMALTITOTILE_TILEMAP_H

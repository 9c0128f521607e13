#ifndef SMALTI_LIB_CONVERSION_SMALTITOTILE_VIEW_H
#define SMALTI_LIB_CONVERSION_SMALTITOTILE_VIEW_H

#include "Lanes.h"
#include "smalti/Dialect/Smalti/IR/Smalti.h"

namespace smalti {

using Shape = SmallVector<int64_t>;

/// Positions along each of a kernel's loops. Its elements are all their
/// combinations, in row-major order.
using Grid = SmallVector<Indices>;

int64_t countElements(const Grid &grid);

/// How many values `factor` takes over loops of `sizes`.
Index countDigits(Layout::Factor factor, ArrayRef<Index> sizes);

/// A box in a kernel's loop space, small enough for registers.
struct Tile {
  Indices origin;
  Shape shape;

  int64_t countElements() const { return llvm::product_of(shape); }
  operator Grid() const;
  Tile movedBy(ArrayRef<Index> offset) const;
  /// Calls `visit` with each element's position in the tile, row-major.
  void forEachElement(function_ref<void(ArrayRef<int64_t>)> visit) const;
};

/// Elements of a tile that are consecutive in memory.
struct Run {
  Index offset;
  /// By their row-major numbers in the tile.
  SmallVector<int64_t> elements;
};

/// Memory, as a kernel's loops index it.
struct View {
  struct Axis : Layout::Factor {
    Index extent;
    Index stride;
    /// In an image: x, y, z or the channel, from 0 to 3.
    unsigned coordinate = 0;
  };

  /// An axis of `extent` along which `indices` give the place.
  struct Pick {
    /// Just one. A vector lets a View hold another.
    std::vector<View> indices;
    Index extent, stride;
  };

  /// A buffer of `type`, indexed through `layout` by loops of `sizes`.
  static View get(Value memory, ShapedType type, const Layout &layout,
                  ArrayRef<Index> sizes);
  /// Consecutive elements from `base`, along a single loop.
  static View getRow(Value memory, Type element, Index base) {
    return {memory, element, base, {{{0}, 0, 1}}};
  }
  /// A matrix in a task's own memory, along the loops `row` and `column`.
  static View getMatrix(Value memory, Type element, Index base, unsigned row,
                        unsigned column, int64_t rowStride);

  int64_t getElementBits() const { return element.getIntOrFloatBitWidth(); }
  /// Whether the loops all see one element.
  bool isUniform() const { return axes.empty() && picks.empty(); }
  /// Offsets leave out the picks, which only `load` follows.
  Index getOffset(ArrayRef<Index> position) const;
  /// Each element's offset, row-major.
  Indices getOffsets(const Grid &grid) const;
  /// In memory order, each at most `maxLength` long. Of several elements that
  /// share a place, only the first is listed.
  SmallVector<Run> findRuns(const Tile &tile, int64_t maxLength) const;

  /// Whether no two of the tile's elements share a place.
  bool isDistinctOver(const Tile &tile) const {
    return std::ssize(findRuns(tile, 1)) == tile.countElements();
  }

  Lanes load(KernelBuilder &builder, const Grid &grid) const;
  void store(KernelBuilder &builder, const Tile &tile,
             ArrayRef<Lane> lanes) const;
  /// Has a CPU start to read the tile, which may lie outside.
  void prefetch(KernelBuilder &builder, const Tile &tile) const;

  /// Null for an iota, whose elements are their own offsets.
  Value memory;
  Type element;
  Index base;
  /// Slowest first, without those of extent 1.
  SmallVector<Axis> axes;
  /// If set, `memory` holds a seed, and an element is random bits by its
  /// offset.
  bool isRandom = false;
  /// Set for a view of one element that has been read ahead of the loops.
  Lane preloaded = {};
  /// If set, only whole texels can be written.
  bool isImage = false;
  /// Whether the axes may cover only a part of the buffer.
  bool isWindow = false;
  /// The elements of the whole buffer.
  Index capacity = 1;
  std::vector<Pick> picks = {};
};

/// The type that an `element` has in a lane.
Type getLaneType(const KernelBuilder &builder, Type element);
/// Between the elements of `value` and their lanes, in either direction:
/// `element` is one of the two types.
Value reinterpret(KernelBuilder &builder, Value value, Type element);

/// The largest power of two up to 16 bytes' worth that divides `offset`: the
/// scale of an access there.
int64_t getAccessScale(Index offset, int64_t elementBits);

} // namespace smalti

#endif // SMALTI_LIB_CONVERSION_SMALTITOTILE_VIEW_H

// What the kernels of a contraction share.

#ifndef SMALTI_LIB_CONVERSION_SMALTITOTILE_PRODUCT_H
#define SMALTI_LIB_CONVERSION_SMALTITOTILE_PRODUCT_H

#include "Generators.h"
#include "smalti/Dialect/Smalti/Transforms/Config.h"

namespace smalti {

/// A contraction with one of its checked configs.
struct Product : Operands {
  /// The first element of a task's tile, with K at 0. Sets `tasks`.
  Indices locateTask(KernelBuilder &builder, Index &tasks) const;
  /// `rows` by `columns` elements from `origin`, moved by `row` and `column`.
  Tile getTile(ArrayRef<Index> origin, Index row, Index column, int64_t rows,
               int64_t columns) const;
  /// The same for a side, along M or N and then K.
  Tile getTile(Side side, ArrayRef<Index> origin, Index free, Index depth,
               int64_t extent, int64_t length) const;

  /// With the scale last, if there is one.
  ArrayRef<View> getInputs(Side side) const;
  /// A tile of one of the side's inputs, or just the positions `within` it. A
  /// part that lies past the input's edge reads the last one inside instead;
  /// along K, only if `mayPassK`.
  Lanes loadInside(KernelBuilder &builder, Side side, size_t input,
                   const Tile &tile, bool mayPassK, Grid within = {}) const;
  /// `lanes` if `depth` is within K, and else zeros.
  Lanes clearPastK(KernelBuilder &builder, ArrayRef<Lane> lanes,
                   Index depth) const;
  /// What `fetch` loads for the first of a loop's `trips`, or zeros if it has
  /// none. The kernel has `tasks`.
  static Values fetchFirst(KernelBuilder &builder, Index tasks, Index trips,
                           function_ref<Values()> fetch);
  /// Of `count` steps of `step` along `dim` from `first`, those that start
  /// inside.
  Index countSteps(KernelBuilder &builder, unsigned dim, Index first,
                   int64_t step, int64_t count) const;
  /// The greatest M of any call that the kernel serves.
  int64_t getMaxRows() const;
  tile::FragmentType getFragmentType(Side side) const;

  /// For tiles that go up to the next multiples of `rows` and `columns`.
  TileMap getEpilogue(int64_t rows, int64_t columns) const;
  /// The sum of a tile in each of `count` copies of `view`, `stride` apart.
  Lanes addSplits(KernelBuilder &builder, View view, int64_t count,
                  int64_t stride, const Tile &tile) const;

  mutable ContractionOp op;
  ConfigAttr config;
  unsigned m, n, k;
};

/// One side's factors, as a scalar region that yields them in a kernel's type.
class Factors {
public:
  /// With `takesScale`, any scale is multiplied in. An integer has the bits
  /// of `flip` flipped.
  Factors(const KernelBuilder &builder, const Product &product, Side side,
          Type type, bool takesScale, int64_t flip = 0);

  Region &getRegion() const { return *region; }
  /// How many of the side's inputs it reads.
  size_t countInputs() const { return region->getNumArguments(); }
  Lanes apply(KernelBuilder &builder, ArrayRef<Lanes> inputs) const;

private:
  std::unique_ptr<Region> region = std::make_unique<Region>();
};

/// Of `count` steps of `step` from `first`, those that start below `end`.
/// `first` is a multiple of them all, and below `end` unless that is 0.
Index countStepsBelow(KernelBuilder &builder, Index end, Index first,
                      int64_t step, int64_t count);

/// A lane of one of the side's scales, as an f32.
Value getScale(KernelBuilder &builder, const Product &product, Side side,
               Lane lane);

FailureOr<Launch> generateUkernelProduct(KernelBuilder &builder,
                                         const Product &product);
Launch generateMatrixProduct(KernelBuilder &builder, const Product &product);
Launch generateRegisterProduct(KernelBuilder &builder, const Product &product);
Launch generateVectorProduct(KernelBuilder &builder, const Product &product);

} // namespace smalti

#endif // SMALTI_LIB_CONVERSION_SMALTITOTILE_PRODUCT_H

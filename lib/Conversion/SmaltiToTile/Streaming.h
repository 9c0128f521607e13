#ifndef SMALTI_LIB_CONVERSION_SMALTITOTILE_STREAMING_H
#define SMALTI_LIB_CONVERSION_SMALTITOTILE_STREAMING_H

#include "Parcel.h"
#include "Product.h"
#include "smalti/Dialect/Smalti/Transforms/FragmentOrder.h"

namespace smalti {

/// The loop along K of a subgroup that knows which invocation holds which
/// factor. Each reads its own straight from the buffers, well ahead of their
/// use, and decodes them into fragments. There is no shared memory and no
/// barrier.
class Streaming {
public:
  /// Takes the sums, and a fragment for each of their rows and columns.
  using Multiply = function_ref<Values(Values, ValueRange, ValueRange)>;

  /// `origin` is that of the subgroup's subtile.
  Streaming(KernelBuilder &builder, const Product &product,
            ArrayRef<Index> origin);

  /// Over the part of K that falls to `split`. The kernel has `tasks`.
  Values accumulate(Values sums, Index split, Index tasks, Multiply multiply);

private:
  /// A side goes through a ring of slots in registers. As one comes into use,
  /// the one before it is fetched anew.
  struct Stream {
    Side side;
    Factors factors;
    /// Along M or N, of the subtile and of a fragment.
    int64_t extent, fragmentExtent;
    Ring ring;
    /// Within a fragment, the invocation's rows or columns and its part of K.
    Indices free = {}, depths = {};
    /// For each element that it holds, the numbers of those two.
    SmallVector<std::pair<int64_t, int64_t>> elements = {};
    Parcel parcel = {};
  };

  void placeElements(Stream &stream, const FragmentOrder &order);
  /// For each fragment's row or column, the lanes of each input.
  SmallVector<Lanes> load(const Stream &stream, Index depth, int64_t length,
                          bool mayPassK) const;
  Values fetch(Stream &stream, Index depth) const;
  /// The fragments `offset` into what was loaded. `depth`, if given, is where
  /// they are, and what lies past K is cleared.
  Values decode(const Stream &stream, ArrayRef<Lanes> loaded, int64_t offset,
                std::optional<Index> depth = std::nullopt) const;
  Values takeTrip(ValueRange state, size_t sumCount, Index here, Index next,
                  Multiply multiply);

  KernelBuilder &builder;
  const Product &product;
  Indices origin;
  /// Along K, of a fragment and of a trip through the loop.
  int64_t fragmentDepth, tripDepth;
  SmallVector<Stream, 2> streams;
};

} // namespace smalti

#endif // SMALTI_LIB_CONVERSION_SMALTITOTILE_STREAMING_H

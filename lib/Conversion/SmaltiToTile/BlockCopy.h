#ifndef SMALTI_LIB_CONVERSION_SMALTITOTILE_BLOCKCOPY_H
#define SMALTI_LIB_CONVERSION_SMALTITOTILE_BLOCKCOPY_H

#include "View.h"

namespace smalti {

/// A block of a tensor, held in a task's own memory. Tiles that would share
/// words with their neighbours in the tensor work here instead, and the block
/// moves in long runs that are ragged only at their ends.
class BlockCopy {
public:
  /// The block's extents must be multiples of the tensor's own blocks.
  BlockCopy(KernelBuilder &builder, const View &tensor, const Tile &block);

  /// Indexed as the tensor is.
  const View &getView() const { return copy; }

  /// From the tensor, on the CPU.
  void fetch() const;
  /// To the tensor. On a GPU the whole workgroup takes part.
  void flush() const;

private:
  /// One axis along which runs follow each other.
  struct Step {
    int64_t count;
    /// How many of those lie inside the tensor.
    Index inside;
    Index tensorStride;
    int64_t copyStride;
  };

  using RunVisitor = function_ref<void(Index inTensor, Index inCopy)>;
  void forEachRun(ArrayRef<Step> rest, Index inTensor, Index inCopy,
                  RunVisitor visit) const;
  void prefetchRun(Index inTensor) const;
  using RunJob = function_ref<void(Index inTensor, Index inCopy, Index job)>;
  void shareOutRuns(int64_t jobsPerRun, RunJob job) const;
  void move(Index inTensor, Index inCopy, int64_t count, bool isFlush) const;
  void moveRun(Index inTensor, Index inCopy, bool isFlush) const;
  void flushWord(Index inTensor, Index inCopy, Index word) const;

  KernelBuilder &builder;
  View tensor, copy;
  /// Where the block starts in the tensor, and the elements in each run.
  Index start, length = 1;
  int64_t maxLength = 1;
  /// Slowest first.
  SmallVector<Step> steps;
};

} // namespace smalti

#endif // SMALTI_LIB_CONVERSION_SMALTITOTILE_BLOCKCOPY_H

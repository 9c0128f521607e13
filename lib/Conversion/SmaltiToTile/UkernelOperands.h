#ifndef SMALTI_LIB_CONVERSION_SMALTITOTILE_UKERNELOPERANDS_H
#define SMALTI_LIB_CONVERSION_SMALTITOTILE_UKERNELOPERANDS_H

#include "Product.h"
#include "smalti/Target/Ukernels.h"

namespace smalti {

/// The sides of a CPU task, where its ukernel reads them: in place if they lie
/// right, and else in scratch memory, decoded and widened on the way there.
class UkernelOperands {
public:
  struct Operand {
    View view;
    /// The bytes between rows of the lhs, or steps of the rhs.
    Index stride;
    bool isInPlace;
  };

  UkernelOperands(KernelBuilder &builder, const Product &product,
                  const Ukernel &ukernel, ArrayRef<Index> origin);

  /// Readies the task's rows for its block of K at `depth`.
  void prepareRows(Index depth);
  /// Readies a chunk of K of the panel that is `column` into the task.
  void preparePanel(Index column, Index depth);

  /// Whether integer sums of codes have yet to get their bases.
  bool needsRowSums() const {
    return ukernel.takesCodes() && ukernel.lhs.isInteger();
  }
  /// Of the lhs, in the tile's row: over the stretch at the tile's K if
  /// `isStretched`, and else over all of K so far.
  Value getRowSum(const Tile &tile) const;
  /// For each of the tile's columns, a factor less its code, in the type of the
  /// ukernel's sums.
  Value getBases(const Tile &tile) const;

  Operand lhs, rhs;
  int64_t flip = 0;
  /// Whether parameters apply to the sums of each stretch along K.
  bool isStretched;
  /// Along K, what one row of the ukernel's calls takes, and one call.
  int64_t chunk, stretch;

private:
  Operand placeLhs();
  Operand placeRhs();
  int64_t chooseChunk() const;
  void copy(Side side, const Tile &tile);
  void sumRow(Index row, Index depth);

  KernelBuilder &builder;
  const Product &product;
  const Ukernel &ukernel;
  ArrayRef<int64_t> block;
  Indices origin;
  /// What rows are copied and summed in, along K.
  int64_t run;
  View rowSums;
};

/// `count` elements of a task's own memory.
Value allocateScratch(KernelBuilder &builder, Type element, int64_t count);
/// An axis of scratch memory, which serves every `count` steps along `dim` in
/// turn; with a `count` of 0, all of them.
View::Axis getDigit(unsigned dim, int64_t divisor, int64_t count,
                    int64_t stride);

} // namespace smalti

#endif // SMALTI_LIB_CONVERSION_SMALTITOTILE_UKERNELOPERANDS_H

#ifndef SMALTI_DIALECT_SMALTI_TRANSFORMS_FRAGMENTORDER_H
#define SMALTI_DIALECT_SMALTI_TRANSFORMS_FRAGMENTORDER_H

#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Dialect/Smalti/IR/Smalti.h"

namespace smalti {

/// Which factors of a cooperative matrix an invocation holds, as the runtime
/// has measured on the device.
///
/// A sum is the same in any order of K, so K is renumbered, alike on both
/// sides, to give an invocation neighbours in the rhs. On an NVIDIA GPU,
/// invocation `i` then has K from `4 * (i % 4)` to 3 more, in the rows or
/// columns `i / 4` and `i / 4 + 8`.
struct FragmentOrder {
  /// Null unless the target has the order for the op's types and `shape`.
  static std::optional<FragmentOrder> get(ContractionOp op, Side side,
                                          plan::TargetAttr target,
                                          ArrayRef<int64_t> shape);

  /// How far along K one invocation's next 16 bytes reach, in a side of `bits`
  /// that is packed in this order.
  int64_t getChunkDepth(int64_t bits) const;

  /// The bits of an element's number in its invocation, and of the invocation's
  /// in its subgroup, lowest first, as digits of the op's loops.
  SmallVector<Layout::Factor> elementBits, laneBits;
  /// Along K.
  int64_t depth;
};

} // namespace smalti

#endif // SMALTI_DIALECT_SMALTI_TRANSFORMS_FRAGMENTORDER_H

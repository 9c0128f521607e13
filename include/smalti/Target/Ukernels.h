#ifndef SMALTI_TARGET_UKERNELS_H
#define SMALTI_TARGET_UKERNELS_H

#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Dialect/Smalti/IR/Smalti.h"

namespace smalti {

/// A row of the ukernel table.
struct Ukernel {
  StringRef name;
  StringRef isa;
  /// The types of the packed operands.
  Type lhs, rhs;
  /// M0, N0 and K0.
  std::array<int64_t, 3> tile;

  Type getType(Side side) const { return side == Side::Lhs ? lhs : rhs; }
};

/// The ukernels that `target` can run and that can compute `op` once its
/// factors are widened, best instruction set first.
SmallVector<Ukernel> getUkernels(ContractionOp op, plan::TargetAttr target);

/// The first of those with the given tile.
std::optional<Ukernel> findUkernel(ContractionOp op, plan::TargetAttr target,
                                   ArrayRef<int64_t> tile);

} // namespace smalti

#endif // SMALTI_TARGET_UKERNELS_H

#ifndef SMALTI_TARGET_UKERNELS_H
#define SMALTI_TARGET_UKERNELS_H

#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Dialect/Smalti/IR/Smalti.h"

namespace smalti {

/// A row of the ukernel table.
struct Ukernel {
  StringRef name;
  StringRef isa;
  /// The types of the packed operands. An unsigned rhs is of codes.
  Type lhs, rhs;
  /// M0, N0 and K0.
  std::array<int64_t, 3> tile;

  /// Signless.
  Type getType(Side side) const {
    return getScalarType(side == Side::Lhs ? lhs : rhs);
  }
  bool takesCodes() const { return rhs.isUnsignedInteger(); }
  /// Whether it reads the rhs as it is stored, and widens it in registers.
  bool decodes() const {
    return takesCodes() &&
           rhs.getIntOrFloatBitWidth() < lhs.getIntOrFloatBitWidth();
  }
  /// The bytes of the rhs in one step.
  int64_t getStepBytes() const {
    return tile[1] * tile[2] * rhs.getIntOrFloatBitWidth() / 8;
  }
};

/// A signed byte is the code that this bit flips it to, less 128.
inline constexpr int64_t kSignBit = 0x80;

/// A length along K within which no parameter of the rhs changes, nor a scale
/// of integers in the lhs; 0 if none ever does.
int64_t getParameterPeriod(ContractionOp op);

/// The ukernels that `target` can run and that can compute `op`, best first.
SmallVector<Ukernel> getUkernels(ContractionOp op, plan::TargetAttr target);

/// The first of those with the given tile.
std::optional<Ukernel> findUkernel(ContractionOp op, plan::TargetAttr target,
                                   ArrayRef<int64_t> tile);

} // namespace smalti

#endif // SMALTI_TARGET_UKERNELS_H

// Shape checks that the verifiers share.

#ifndef SMALTI_LIB_DIALECT_SMALTI_IR_SHAPES_H
#define SMALTI_LIB_DIALECT_SMALTI_IR_SHAPES_H

#include "smalti/Support/LLVM.h"

#include "mlir/IR/Operation.h"

namespace smalti {

/// Starts the error for breaking the op's constraint `number`.
inline InFlightDiagnostic violates(Operation *op, int number) {
  return op->emitOpError() << "(C" << number << ") ";
}

/// Whether two sizes can be equal at run time.
inline bool mayEqual(int64_t a, int64_t b) {
  return a == b || ShapedType::isDynamic(a) || ShapedType::isDynamic(b);
}

/// The shape of NumPy's broadcast. Only a static 1 stretches.
inline std::optional<SmallVector<int64_t>> broadcast(ArrayRef<int64_t> a,
                                                     ArrayRef<int64_t> b) {
  if (a.size() < b.size())
    std::swap(a, b);
  SmallVector<int64_t> shape(a);
  for (auto [size, other] : zip(reverse(shape), reverse(b))) {
    if (size != 1 && other != 1 && !mayEqual(size, other))
      return std::nullopt;
    if (size == 1 || (other != 1 && ShapedType::isDynamic(size)))
      size = other;
  }
  return shape;
}

/// Whether `shape` can stretch to `target` without stretching `target`.
inline bool broadcastsTo(ArrayRef<int64_t> shape, ArrayRef<int64_t> target) {
  return shape.size() <= target.size() &&
         llvm::all_of(zip(reverse(shape), reverse(target)), [](auto sizes) {
           auto [size, wanted] = sizes;
           return size == 1 || mayEqual(size, wanted);
         });
}

} // namespace smalti

#endif // SMALTI_LIB_DIALECT_SMALTI_IR_SHAPES_H

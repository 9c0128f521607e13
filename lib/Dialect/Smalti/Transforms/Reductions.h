// What the passes that build inner forms share.

#ifndef SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_REDUCTIONS_H
#define SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_REDUCTIONS_H

#include "smalti/Dialect/Smalti/IR/Quantization.h"
#include "smalti/Dialect/Smalti/Transforms/Sizes.h"

namespace smalti {

/// A tensor, and how the loops index it.
struct Indexed {
  Value tensor;
  AffineMap map;

  bool operator==(const Indexed &) const = default;
};

/// Indexes `tensor` by the last of `dims`, as NumPy broadcasts.
Indexed broadcastAlong(Value tensor, ArrayRef<unsigned> dims, unsigned rank);

/// Each loop's size: static if the result or any operand fixes it, and
/// otherwise that of the first operand along it.
SmallVector<OpFoldResult> inferSizes(ImplicitLocOpBuilder &builder,
                                     ArrayRef<Indexed> operands,
                                     ShapedType result, AffineMap resultMap);

/// Replaces a map that reduces a few long rows by two, if that is quicker.
void splitLongRows(MapOp op);

Value reduce(ImplicitLocOpBuilder &builder, const Reordering &reordering);
Value reduce(ImplicitLocOpBuilder &builder, BinaryOp op);
Value reduce(ImplicitLocOpBuilder &builder, UnaryOp op);
Value reduce(ImplicitLocOpBuilder &builder, MatmulOp op);
Value reduce(ImplicitLocOpBuilder &builder, Mmt4dOp op);
SmallVector<Value> reduce(ImplicitLocOpBuilder &builder, DynamicQuantizeOp op);

} // namespace smalti

#endif // SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_REDUCTIONS_H

// Arithmetic on the sizes of a function's tensors.

#ifndef SMALTI_DIALECT_SMALTI_TRANSFORMS_SIZES_H
#define SMALTI_DIALECT_SMALTI_TRANSFORMS_SIZES_H

#include "smalti/Dialect/Smalti/IR/Smalti.h"

namespace smalti {

/// With the result, this many inputs and sizes fill the push constants that
/// every GPU has.
inline constexpr size_t kMaxKernelArguments = 14;

using Sizes = SmallVector<OpFoldResult>;

/// Looks through the op that makes `tensor`, which may then be fused away.
OpFoldResult getSize(OpBuilder &builder, Value tensor, int64_t axis);
Sizes getSizes(OpBuilder &builder, Value tensor);
/// The extent of the axis that `factor` makes of the form's loops.
OpFoldResult getExtent(OpBuilder &builder, FormOp form, Layout::Factor factor);
/// The values of `sizes` at the `?`s of `type`.
SmallVector<Value> getDynamicSizes(ImplicitLocOpBuilder &builder,
                                   ShapedType type,
                                   ArrayRef<OpFoldResult> sizes);

OpFoldResult multiplySizes(ImplicitLocOpBuilder &builder,
                           ArrayRef<OpFoldResult> sizes);
/// Whether `expr` may be negative though its symbols are not.
bool subtracts(AffineExpr expr);
/// The one result of `map`, on its dimensions and then its symbols.
AffineExpr substitute(AffineMap map, ArrayRef<AffineExpr> operands);
/// Whether two sizes are known to be equal in every call.
bool isSameSize(OpFoldResult a, OpFoldResult b);
/// Has a call refused if they are not.
void requireSameSize(ImplicitLocOpBuilder &builder, OpFoldResult size,
                     OpFoldResult expected);

/// How many buffers and sizes a kernel takes for these operands of `user`,
/// through any windows among them.
size_t countKernelArguments(Operation *user, ArrayRef<Value> operands);

Value reshape(ImplicitLocOpBuilder &builder, Value tensor, ShapedType type,
              ArrayRef<OpFoldResult> sizes);
/// A map that stores the same elements as a tensor of `type`, which may differ
/// in their sign and in the sizes that it knows.
MapOp buildCopy(ImplicitLocOpBuilder &builder, Value tensor, Type type);

} // namespace smalti

#endif // SMALTI_DIALECT_SMALTI_TRANSFORMS_SIZES_H

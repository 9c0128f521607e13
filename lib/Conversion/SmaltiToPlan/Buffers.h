// Which tensor goes in which buffer, and when it is written.

#ifndef SMALTI_LIB_CONVERSION_SMALTITOPLAN_BUFFERS_H
#define SMALTI_LIB_CONVERSION_SMALTITOPLAN_BUFFERS_H

#include "smalti/Dialect/Smalti/IR/Smalti.h"
#include "smalti/Dialect/Smalti/Transforms/Stages.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace smalti {

/// Adds the copies without which a result or a part could not be written where
/// it belongs.
void copyWhereNeeded(func::FuncOp function);

/// The arguments whose memory `result` can be written into: those that its map
/// is the last to read, each element just before it writes the same place.
SmallVector<int32_t> findReusableArguments(Value result);
/// The concatenation into which `op` writes its result, or null.
ConcatOp findWhole(Operation *op);
/// What serves only as a result is written in each call, with no copy.
Stage findStage(Value tensor);

} // namespace smalti

#endif // SMALTI_LIB_CONVERSION_SMALTITOPLAN_BUFFERS_H

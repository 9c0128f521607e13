// MLIR's tensor types and constants, as the runtime holds them.

#ifndef SMALTI_TARGET_TENSORS_H
#define SMALTI_TARGET_TENSORS_H

#include "smalti/Support/LLVM.h"
#include "smalti/runtime.h"

#include "mlir/IR/BuiltinAttributes.h"

namespace smalti {

std::optional<smalti_dtype> getDType(Type element);

/// The physical array of a tensor or buffer whose element type `getDType`
/// knows. An index is an i64 of rank 0.
smalti_tensor getRuntimeType(Type type);

/// The bits of element `index` of a dense array of `width`-bit elements.
uint64_t readElement(const void *data, int64_t index, unsigned width);
void writeElement(void *data, int64_t index, unsigned width, uint64_t bits);

/// The dense array of a constant's elements.
std::string getBytes(DenseElementsAttr constant);

} // namespace smalti

#endif // SMALTI_TARGET_TENSORS_H

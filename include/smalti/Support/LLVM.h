// Smalti is written in MLIR's vocabulary, so MLIR's names are in scope.

#ifndef SMALTI_SUPPORT_LLVM_H
#define SMALTI_SUPPORT_LLVM_H

#include "mlir/Support/LLVM.h"

namespace smalti {
using namespace mlir;
} // namespace smalti

#endif // SMALTI_SUPPORT_LLVM_H

#ifndef SMALTI_PASSES_H
#define SMALTI_PASSES_H

#include "smalti/Support/LLVM.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace smalti {

#define GEN_PASS_DECL
#include "smalti/Passes.h.inc"

} // namespace smalti

#endif // SMALTI_PASSES_H

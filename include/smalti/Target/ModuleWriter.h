#ifndef SMALTI_TARGET_MODULEWRITER_H
#define SMALTI_TARGET_MODULEWRITER_H

#include "smalti/Support/LLVM.h"

#include "mlir/IR/BuiltinOps.h"

namespace smalti {

/// The .smalti file of a fully lowered module.
FailureOr<std::string> writeModule(ModuleOp module);

} // namespace smalti

#endif // SMALTI_TARGET_MODULEWRITER_H

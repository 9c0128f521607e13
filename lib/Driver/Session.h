#ifndef SMALTI_LIB_DRIVER_SESSION_H
#define SMALTI_LIB_DRIVER_SESSION_H

#include "smalti/Driver/Driver.h"
#include "smalti/Support/LLVM.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/SourceMgr.h"

namespace smalti {

/// A parsed module, with the diagnostics about it collected for an exception.
class Session {
public:
  explicit Session(const Source &source);

  ModuleOp getModule() const { return *module; }
  void run(function_ref<void(OpPassManager &)> buildPipeline);
  /// Throws the diagnostics so far if `result` is a failure.
  void check(LogicalResult result);

private:
  MLIRContext context;
  llvm::SourceMgr sources;
  std::string diagnostics;
  llvm::raw_string_ostream stream;
  SourceMgrDiagnosticHandler located;
  ScopedDiagnosticHandler unlocated;
  OwningOpRef<ModuleOp> module;
};

} // namespace smalti

#endif // SMALTI_LIB_DRIVER_SESSION_H

#ifndef SMALTI_PIPELINES_PIPELINES_H
#define SMALTI_PIPELINES_PIPELINES_H

#include "smalti/Pipelines/Options.h"
#include "smalti/Support/LLVM.h"

#include "mlir/Pass/PassManager.h"

namespace smalti {

/// From upstream ops to Smalti's, refusing what cannot be compiled.
void buildImportPipeline(OpPassManager &passes);
/// On from there to fused inner forms of physical arrays. `kind`, unless empty,
/// is the kind of device that the target must be.
void buildFormPipeline(OpPassManager &passes, const PipelineOptions &options,
                       StringRef kind);
/// On from there to planned functions and tile-level kernels.
void buildTilePipeline(OpPassManager &passes, const PipelineOptions &options,
                       StringRef kind);
void buildSpirvPipeline(OpPassManager &passes);
void buildLLVMPipeline(OpPassManager &passes);

/// Everything that Smalti reads or writes.
void registerDialects(DialectRegistry &registry);
/// Makes the passes and pipelines available by name.
void registerPasses();

} // namespace smalti

#endif // SMALTI_PIPELINES_PIPELINES_H

#include "smalti/Pipelines/Pipelines.h"

#include "smalti/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/Passes.h"

using namespace smalti;

namespace smalti {
namespace {
#define GEN_PASS_REGISTRATION
#include "smalti/Passes.h.inc"

struct NamedPipelineOptions : PassPipelineOptions<NamedPipelineOptions> {
  Option<std::string> target{
      *this, "target",
      llvm::cl::desc("cpu, vulkan, vulkan:N, or a JSON device description")};
  ListOption<std::string> without{
      *this, "without",
      llvm::cl::desc("Leave out the features that start with any of these")};
  Option<std::string> config{
      *this, "config",
      llvm::cl::desc("The fields of a #smalti.config, for ops that have none")};
  Option<std::string> tuning{*this, "tuning",
                             llvm::cl::desc("A file of tuned configs")};

  PipelineOptions get(StringRef defaultTarget) const {
    return {target.empty() ? defaultTarget.str() : target.getValue(),
            {without.begin(), without.end()},
            config,
            tuning};
  }
};
} // namespace
} // namespace smalti

void smalti::buildImportPipeline(OpPassManager &passes) {
  passes.addPass(createRaiseLinalg());
  passes.addPass(createCheckProgram());
  passes.addPass(createMatchQuantized());
}

void smalti::buildFormPipeline(OpPassManager &passes,
                               const PipelineOptions &options, StringRef kind) {
  buildImportPipeline(passes);
  passes.addNestedPass<func::FuncOp>(createCanonicalizerPass());
  passes.addPass(createAttachTarget(
      {options.target, kind.str(), llvm::to_vector(options.without)}));
  passes.addPass(createReduceToForms());
  passes.addNestedPass<func::FuncOp>(createCSEPass());
  passes.addPass(createFuseMaps());
  passes.addNestedPass<func::FuncOp>(createCSEPass());
  passes.addPass(createProveFormulas());
  passes.addPass(createMaterializeLayouts());
}

void smalti::buildTilePipeline(OpPassManager &passes,
                               const PipelineOptions &options, StringRef kind) {
  buildFormPipeline(passes, options, kind);
  passes.addPass(createSelectConfig({options.config, options.tuning}));
  passes.addPass(createAssignLayouts());
  passes.addNestedPass<func::FuncOp>(createCSEPass());
  passes.addPass(createFuseMaps());
  passes.addPass(createOutlineKernels());
  passes.addNestedPass<func::FuncOp>(createCSEPass());
  passes.addPass(createGenerateKernels());
  passes.addPass(createSimplifyKernels());
}

void smalti::buildSpirvPipeline(OpPassManager &passes) {
  passes.addPass(createExpandFunctions());
  passes.addPass(createExpandConversions());
  passes.addPass(createExpandDivisions());
  passes.addPass(createSplitVectors());
  passes.addPass(createSimplifyKernels());
  passes.addPass(createConvertTileToSPIRV());
}

void smalti::buildLLVMPipeline(OpPassManager &passes) {
  passes.addPass(createExpandFunctions());
  passes.addPass(createExpandConversions());
  passes.addPass(createExpandNibbles());
  passes.addPass(createSimplifyKernels());
  passes.addPass(createConvertTileToLLVM());
}

void smalti::registerPasses() {
  registerSmaltiPasses();
  registerCanonicalizerPass();
  registerCSEPass();
  using Registration = PassPipelineRegistration<NamedPipelineOptions>;
  Registration("smalti-to-tiles", "Lower to a plan and tile-level kernels",
               [](OpPassManager &passes, const NamedPipelineOptions &options) {
                 buildTilePipeline(passes, options.get("cpu"), /*kind=*/"");
               });
  Registration("smalti-to-spirv", "Lower to a plan and SPIR-V kernels",
               [](OpPassManager &passes, const NamedPipelineOptions &options) {
                 buildTilePipeline(passes, options.get("vulkan"), "vulkan");
                 buildSpirvPipeline(passes);
               });
  Registration("smalti-to-cpu", "Lower to a plan and LLVM kernels",
               [](OpPassManager &passes, const NamedPipelineOptions &options) {
                 buildTilePipeline(passes, options.get("cpu"), "cpu");
                 buildLLVMPipeline(passes);
               });
}

#include "smalti/Target/KernelBinaries.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
#include "mlir/Target/SPIRV/Serialization.h"

#include <spirv-tools/libspirv.h>

using namespace smalti;

/// Drivers do not check SPIR-V, and may crash on a module that is invalid.
static LogicalResult validate(Location loc, ArrayRef<uint32_t> words) {
  std::unique_ptr<spv_context_t, void (*)(spv_context)> context(
      spvContextCreate(SPV_ENV_VULKAN_1_3), spvContextDestroy);
  spv_diagnostic diagnostic = nullptr;
  if (spvValidateBinary(context.get(), words.data(), words.size(),
                        &diagnostic) == SPV_SUCCESS)
    return success();
  emitError(loc) << "invalid SPIR-V: "
                 << std::string(diagnostic ? diagnostic->error : "it is empty");
  spvDiagnosticDestroy(diagnostic);
  return failure();
}

FailureOr<SpirvBinary> smalti::serializeSpirv(plan::VariantOp variant) {
  SpirvBinary binary;
  Operation &body = variant.getBody()->front();
  if (auto readyMade = dyn_cast<plan::SpirvOp>(body)) {
    binary.entry = readyMade.getEntry();
    llvm::append_range(binary.words,
                       readyMade.getWords().getValues<uint32_t>());
  } else if (auto module = dyn_cast<spirv::ModuleOp>(body)) {
    auto entries = module.getOps<spirv::EntryPointOp>();
    if (!llvm::hasSingleElement(entries))
      return module.emitOpError("must have one entry point");
    binary.entry = (*entries.begin()).getFn();
    if (failed(spirv::serialize(module, binary.words)))
      return failure();
  } else {
    return variant.emitOpError("is not lowered to SPIR-V");
  }
  if (failed(validate(variant.getLoc(), binary.words)))
    return failure();
  return binary;
}

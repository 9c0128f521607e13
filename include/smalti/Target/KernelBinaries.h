// Lowered kernels as the code that a device runs.

#ifndef SMALTI_TARGET_KERNELBINARIES_H
#define SMALTI_TARGET_KERNELBINARIES_H

#include "smalti/Dialect/Plan/IR/Plan.h"

namespace smalti {

struct SpirvBinary {
  std::string entry;
  SmallVector<uint32_t, 0> words;
};

/// The variant's SPIR-V, validated for Vulkan 1.3.
FailureOr<SpirvBinary> serializeSpirv(plan::VariantOp variant);

/// Every variant, and the ukernels that they call, as an ELF shared object
/// that imports nothing.
FailureOr<std::string> linkSharedObject(ModuleOp module,
                                        plan::TargetAttr target);

} // namespace smalti

#endif // SMALTI_TARGET_KERNELBINARIES_H

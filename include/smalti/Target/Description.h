#ifndef SMALTI_TARGET_DESCRIPTION_H
#define SMALTI_TARGET_DESCRIPTION_H

#include "smalti/Dialect/Plan/IR/Plan.h"

#include "llvm/Support/Error.h"

namespace smalti {

/// `target` is a device's name, a JSON description, or the path of one.
/// Features that start with any of `without` are left out.
llvm::Expected<plan::TargetAttr> describeTarget(MLIRContext *context,
                                                StringRef target,
                                                ArrayRef<std::string> without);

/// "cpu" or "vulkan" if `target` names a device of this machine, else empty.
StringRef getNamedDeviceKind(StringRef target);

} // namespace smalti

#endif // SMALTI_TARGET_DESCRIPTION_H

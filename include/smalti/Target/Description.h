#ifndef SMALTI_TARGET_DESCRIPTION_H
#define SMALTI_TARGET_DESCRIPTION_H

#include "smalti/Dialect/Plan/IR/Plan.h"

#include "llvm/Support/Error.h"

namespace smalti {

/// `target` is a device's name, a JSON description, or the path of one.
llvm::Expected<plan::TargetAttr> describeTarget(MLIRContext *context,
                                                StringRef target);

/// Whether `prefix` starts the name of a feature that some device has.
bool startsKnownFeature(StringRef prefix);

/// "cpu" or "vulkan" if `target` names a device of this machine, else empty.
StringRef getNamedDeviceKind(StringRef target);

} // namespace smalti

#endif // SMALTI_TARGET_DESCRIPTION_H

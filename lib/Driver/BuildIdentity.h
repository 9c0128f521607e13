#ifndef SMALTI_LIB_DRIVER_BUILDIDENTITY_H
#define SMALTI_LIB_DRIVER_BUILDIDENTITY_H

#include <string>

namespace smalti {

/// Changes whenever the code of Smalti's compiler, MLIR or LLVM does. It is
/// read from memory, since their files may have been replaced by now.
const std::string &getBuildIdentity();

} // namespace smalti

#endif // SMALTI_LIB_DRIVER_BUILDIDENTITY_H

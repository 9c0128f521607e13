#ifndef SMALTI_DRIVER_SOURCETEXT_H
#define SMALTI_DRIVER_SOURCETEXT_H

#include "smalti/Driver/Driver.h"

#include "llvm/Support/MemoryBuffer.h"

namespace smalti {

/// What MLIR's parser is to read: `source` without a byte-order mark. Throws if
/// it is not MLIR, or is nested past the limits.
std::unique_ptr<llvm::MemoryBuffer> getMlir(const Source &source);

} // namespace smalti

#endif // SMALTI_DRIVER_SOURCETEXT_H

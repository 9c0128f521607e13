#ifndef SMALTI_DRIVER_FILES_H
#define SMALTI_DRIVER_FILES_H

#include "llvm/ADT/StringRef.h"

namespace smalti {

/// "-" is standard input.
std::string readFile(llvm::StringRef path);
/// Replaces the file in one step, so that a failure leaves the old one. A link
/// is followed, a pipe or a device is written to, and "-" is standard output.
void writeFile(llvm::StringRef path, llvm::StringRef contents);

} // namespace smalti

#endif // SMALTI_DRIVER_FILES_H

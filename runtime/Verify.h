#ifndef SMALTI_RUNTIME_VERIFY_H
#define SMALTI_RUNTIME_VERIFY_H

#include <string_view>

namespace smalti::runtime {

/// The two parts of a .smalti file.
struct FileParts {
  std::string_view flatbuffer;
  std::string_view constants;
};

/// Splits `file`. Throws unless its version, length and checksum are right.
FileParts verifyContainer(std::string_view file);

/// Throws unless the FlatBuffer, which must be 8-byte aligned, is well formed
/// and everything that its plan refers to exists.
void verifyPlan(const FileParts &parts);

} // namespace smalti::runtime

#endif // SMALTI_RUNTIME_VERIFY_H

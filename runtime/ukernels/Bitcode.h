#ifndef SMALTI_RUNTIME_UKERNELS_BITCODE_H
#define SMALTI_RUNTIME_UKERNELS_BITCODE_H

#include <string_view>

namespace smalti::ukernel {

/// Every ukernel, as one LLVM module.
std::string_view getBitcode(std::string_view architecture);

} // namespace smalti::ukernel

#endif // SMALTI_RUNTIME_UKERNELS_BITCODE_H

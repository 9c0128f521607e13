#ifndef SMALTI_RUNTIME_VULKAN_ERRORS_H
#define SMALTI_RUNTIME_VULKAN_ERRORS_H

#include "smalti/error.hpp"

namespace smalti::runtime {

/// What the driver or the system has thrown, in the user's terms.
Error explainFailure(const std::runtime_error &error);

Error getLostDeviceError();

} // namespace smalti::runtime

#endif // SMALTI_RUNTIME_VULKAN_ERRORS_H

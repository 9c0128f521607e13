#include "vulkan/Errors.h"

#include <vulkan/vulkan.hpp>

using namespace smalti;

Error runtime::getLostDeviceError() {
  return Error(SMALTI_DEVICE_FAILURE,
               "the Vulkan device was lost, as after a hang or a reset, and "
               "its arrays and modules with it; open it and load them again");
}

Error runtime::explainFailure(const std::runtime_error &error) {
  const auto *failure = dynamic_cast<const std::system_error *>(&error);
  std::error_code code = failure ? failure->code() : std::error_code();
  if (code == vk::Result::eErrorDeviceLost)
    return getLostDeviceError();
  if (code == vk::Result::eErrorOutOfDeviceMemory)
    return Error(SMALTI_OUT_OF_MEMORY, "the Vulkan device is out of memory (",
                 error.what(), ")");
  if (code == vk::Result::eErrorOutOfHostMemory ||
      code == std::errc::not_enough_memory)
    return Error(SMALTI_OUT_OF_MEMORY, "the host is out of memory (",
                 error.what(), ")");
  return Error(SMALTI_DEVICE_FAILURE, error.what());
}

#include "Device.h"

#include "cpu/Cpu.h"
#include "smalti/error.hpp"
#include "vulkan/Vulkan.h"

#include <charconv>

using namespace smalti;
using namespace smalti::runtime;

std::vector<DeviceListing> runtime::listDevices() {
  std::vector<DeviceListing> devices = {{"cpu", describeCpu().model}};
  for (const std::string &model : listVulkanDevices())
    devices.push_back({"vulkan:" + std::to_string(devices.size() - 1), model});
  return devices;
}

std::shared_ptr<Device> runtime::openDevice(std::string_view name,
                                            uint32_t threads) {
  if (name == "cpu")
    return openCpu(threads);
  if (name == "vulkan")
    return openVulkan(0);

  constexpr std::string_view kPrefix = "vulkan:";
  if (name.starts_with(kPrefix)) {
    size_t index = 0;
    auto [end, error] =
        std::from_chars(name.begin() + kPrefix.size(), name.end(), index);
    if (error == std::errc() && end == name.end())
      return openVulkan(index);
  }
  throw Error(SMALTI_NOT_FOUND, "there is no device named '", name,
              "'; names are cpu, vulkan and vulkan:N");
}

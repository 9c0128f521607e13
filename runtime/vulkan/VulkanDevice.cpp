#include "smalti/error.hpp"
#include "vulkan/Buffer.h"
#include "vulkan/FragmentOrders.h"
#include "vulkan/Pipelines.h"
#include "vulkan/Vulkan.h"

using namespace smalti;
using namespace smalti::runtime;
using namespace smalti::runtime::vulkan;

namespace {

class VulkanDevice : public Device {
public:
  VulkanDevice(std::unique_ptr<Instance> instance, size_t index)
      : context(std::make_unique<Context>(std::move(instance), index)),
        description(context->capabilities.description) {
    for (const std::string &order : measureFragmentOrders(*context))
      description.features.insert(order);
  }

  ~VulkanDevice() override {
    // A child process has none of the driver's threads to shut down.
    if (context->isInherited())
      std::ignore = context.release();
  }

  const Description &getDescription() const override { return description; }
  bool isLost() const override { return context->isLost(); }
  std::unique_ptr<Memory> allocate(size_t bytes) override {
    return std::make_unique<Buffer>(*context, bytes, Buffer::Use::Kernels);
  }
  std::unique_ptr<Kernels> load(const format::Module &module) override {
    return std::make_unique<Pipelines>(*context, module);
  }

private:
  std::unique_ptr<Context> context;
  Description description;
};

} // namespace

std::vector<std::string> runtime::listVulkanDevices() {
  std::unique_ptr<Instance> instance;
  try {
    instance = std::make_unique<Instance>();
  } catch (const Error &) {
    return {};
  }
  std::vector<std::string> models;
  for (const vk::raii::PhysicalDevice &device : instance->devices)
    models.emplace_back(device.getProperties().deviceName.data());
  return models;
}

std::shared_ptr<Device> runtime::openVulkan(size_t index) {
  auto instance = std::make_unique<Instance>();
  if (index >= instance->devices.size())
    throw Error(SMALTI_NOT_FOUND, "there is no device vulkan:", index,
                "; this machine has ", instance->devices.size(),
                " with Vulkan 1.3 or later");
  return std::make_shared<VulkanDevice>(std::move(instance), index);
}

#include "vulkan/Context.h"

#include "smalti/error.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <optional>

using namespace smalti;
using namespace smalti::runtime::vulkan;

using Access = vk::AccessFlagBits;
using Stage = vk::PipelineStageFlagBits;

static constexpr uint32_t kApiVersion = vk::ApiVersion13;

static std::optional<uint32_t>
findComputeFamily(const vk::raii::PhysicalDevice &device) {
  auto families = device.getQueueFamilyProperties();
  for (uint32_t i = 0; i < families.size(); ++i)
    if (families[i].queueFlags & vk::QueueFlagBits::eCompute)
      return i;
  return std::nullopt;
}

static ptrdiff_t getRank(const vk::raii::PhysicalDevice &device) {
  using Type = vk::PhysicalDeviceType;
  constexpr std::array kBestFirst = {Type::eDiscreteGpu, Type::eIntegratedGpu,
                                     Type::eVirtualGpu, Type::eCpu};
  return std::ranges::find(kBestFirst, device.getProperties().deviceType) -
         kBestFirst.begin();
}

static vk::raii::Instance createInstance(const vk::raii::Context &loader) {
  vk::ApplicationInfo application(nullptr, 0, "Smalti", 0, kApiVersion);
  return {loader, vk::InstanceCreateInfo({}, &application)};
}

Instance::Instance()
    : instance(createInstance(loader)),
      devices(instance.enumeratePhysicalDevices()) {
  std::erase_if(devices, [](const vk::raii::PhysicalDevice &device) {
    return device.getProperties().apiVersion < kApiVersion ||
           !findComputeFamily(device);
  });
  std::ranges::stable_sort(devices, {}, getRank);
}

static vk::raii::Device createDevice(const vk::raii::PhysicalDevice &physical,
                                     const Capabilities &capabilities,
                                     uint32_t queueFamily) {
  float priority = 1;
  vk::DeviceQueueCreateInfo queue({}, queueFamily, 1, &priority);
  return {physical, vk::DeviceCreateInfo({}, queue, {}, capabilities.extensions,
                                         {}, &capabilities.features.get())};
}

static VmaAllocator createAllocator(const Context &context) {
  const vk::raii::Instance &instance = context.instance->instance;
  VmaVulkanFunctions functions{};
  functions.vkGetInstanceProcAddr =
      instance.getDispatcher()->vkGetInstanceProcAddr;
  functions.vkGetDeviceProcAddr =
      context.device.getDispatcher()->vkGetDeviceProcAddr;

  VmaAllocatorCreateInfo info{};
  info.flags = VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT;
  info.physicalDevice = *context.physical;
  info.device = *context.device;
  info.instance = *instance;
  info.pVulkanFunctions = &functions;
  info.vulkanApiVersion = kApiVersion;
  VmaAllocator allocator = nullptr;
  if (vmaCreateAllocator(&info, &allocator) != VK_SUCCESS)
    throw Error(SMALTI_DEVICE_FAILURE, "cannot create a Vulkan allocator");
  return allocator;
}

/// A driver's own exit handlers, run in a child process, can crash it and tear
/// down the parent's device. So the child skips the handlers that it inherited.
static void exitAtOnce(int status, void * /*unused*/) {
  std::fflush(nullptr);
  std::_Exit(status);
}

/// How many fork() calls lie between this process and the first to ask.
static uint64_t countForks() {
  static std::atomic<uint64_t> forks = 0;
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] {
        ++forks;
        on_exit(exitAtOnce, nullptr);
      });
  return forks;
}

Context::Context(std::unique_ptr<Instance> owner, size_t index)
    : instance(std::move(owner)), physical(instance->devices[index]),
      properties(physical.getProperties()), capabilities(physical),
      queueFamily(findComputeFamily(physical).value_or(0)),
      device(createDevice(physical, capabilities, queueFamily)),
      allocator(createAllocator(*this), vmaDestroyAllocator),
      queue(device, queueFamily, 0), forksAtCreation(countForks()) {}

bool Context::isInherited() const { return countForks() != forksAtCreation; }

void Context::checkProcess() const {
  if (isInherited())
    throw Error(SMALTI_DEVICE_FAILURE,
                "a Vulkan device cannot be used after fork(); start the "
                "process afresh instead");
}

void Context::submit(const vk::raii::CommandBuffer &commands,
                     const vk::raii::Fence &fence) {
  {
    std::scoped_lock lock(queueMutex);
    queue.submit(vk::SubmitInfo({}, {}, *commands), fence);
  }
  // A thread that sleeps takes longer to wake than a small call takes to run.
  using Clock = std::chrono::steady_clock;
  for (auto end = Clock::now() + std::chrono::microseconds(100);
       properties.deviceType != vk::PhysicalDeviceType::eCpu &&
       Clock::now() < end && fence.getStatus() == vk::Result::eNotReady;)
    ;
  // Vulkan promises that this returns, by throwing, if the device is lost.
  while (device.waitForFences(*fence, true, UINT64_MAX) == vk::Result::eTimeout)
    ;
  device.resetFences(*fence);
}

Commands::Commands(Context &context)
    : context(context), pool(context.device, {{}, context.queueFamily}),
      buffer(std::move(context.device
                           .allocateCommandBuffers(
                               {pool, vk::CommandBufferLevel::ePrimary, 1})
                           .front())),
      fence(context.device, vk::FenceCreateInfo()) {}

void Commands::begin() {
  pool.reset();
  buffer.begin({});
}

void Commands::barrier() {
  vk::PipelineStageFlags stages = Stage::eComputeShader | Stage::eTransfer;
  vk::MemoryBarrier memory(Access::eMemoryWrite,
                           Access::eMemoryRead | Access::eMemoryWrite);
  buffer.pipelineBarrier(stages, stages, {}, memory, {}, {});
}

void Commands::kernelBarrier() {
  vk::MemoryBarrier memory(Access::eShaderWrite,
                           Access::eShaderRead | Access::eShaderWrite);
  buffer.pipelineBarrier(Stage::eComputeShader, Stage::eComputeShader, {},
                         memory, {}, {});
}

void Commands::end() {
  buffer.pipelineBarrier(
      Stage::eComputeShader | Stage::eTransfer, Stage::eHost, {},
      vk::MemoryBarrier(Access::eMemoryWrite, Access::eHostRead), {}, {});
  buffer.end();
}

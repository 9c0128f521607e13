#include "Layer.h"

#include <vulkan/vk_layer.h>

#include <cstring>
#include <map>
#include <span>
#include <string_view>
#include <vector>

LayerState layer;

static constexpr VkDeviceSize kAtomBytes = 256;

/// What `hook` stands in front of. There is one driver, so one of each will do.
template <auto hook>
static decltype(hook) next;
static PFN_vkGetInstanceProcAddr getNextInstanceFunction;
static PFN_vkGetDeviceProcAddr getNextDeviceFunction;

static bool shouldFail() { return layer.callsLeft-- <= 0; }

template <typename... Arguments>
static VkResult mayFail(Arguments... arguments) {
  return shouldFail() ? layer.failure
                      : next<mayFail<Arguments...>>(arguments...);
}

//===-- Creation ----------------------------------------------------------===//

/// Takes this layer's link out of the loader's chain.
template <typename Link>
static auto takeLink(const void *chain, VkStructureType type) {
  const auto *found = static_cast<const Link *>(chain);
  while (found->sType != type || found->function != VK_LAYER_LINK_INFO)
    found = static_cast<const Link *>(found->pNext);
  auto *link = const_cast<Link *>(found);
  auto *own = link->u.pLayerInfo;
  link->u.pLayerInfo = own->pNext;
  return own;
}

static VkResult createInstance(const VkInstanceCreateInfo *info,
                               const VkAllocationCallbacks *allocator,
                               VkInstance *instance) {
  getNextInstanceFunction =
      takeLink<VkLayerInstanceCreateInfo>(
          info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO)
          ->pfnNextGetInstanceProcAddr;
  auto create = reinterpret_cast<PFN_vkCreateInstance>(
      getNextInstanceFunction(nullptr, "vkCreateInstance"));
  return shouldFail() ? layer.failure : create(info, allocator, instance);
}

static VkResult createDevice(VkPhysicalDevice physical,
                             const VkDeviceCreateInfo *info,
                             const VkAllocationCallbacks *allocator,
                             VkDevice *device) {
  getNextDeviceFunction =
      takeLink<VkLayerDeviceCreateInfo>(
          info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO)
          ->pfnNextGetDeviceProcAddr;
  return shouldFail() ? layer.failure
                      : next<createDevice>(physical, info, allocator, device);
}

//===-- What the device claims --------------------------------------------===//

static void disguise(VkPhysicalDeviceProperties &properties) {
  properties.deviceType = layer.type;
  properties.limits.maxComputeWorkGroupCount[0] = layer.maxWorkgroups;
  properties.limits.nonCoherentAtomSize = kAtomBytes;
}

static void getProperties(VkPhysicalDevice device,
                          VkPhysicalDeviceProperties *properties) {
  next<getProperties>(device, properties);
  disguise(*properties);
}

static void getProperties2(VkPhysicalDevice device,
                           VkPhysicalDeviceProperties2 *properties) {
  next<getProperties2>(device, properties);
  disguise(properties->properties);
  for (auto *part = static_cast<VkBaseOutStructure *>(properties->pNext); part;
       part = part->pNext)
    if (part->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES)
      reinterpret_cast<VkPhysicalDeviceVulkan13Properties *>(part)
          ->maxBufferSize = layer.maxBufferBytes;
}

static void getMemoryProperties(VkPhysicalDevice device,
                                VkPhysicalDeviceMemoryProperties *properties) {
  next<getMemoryProperties>(device, properties);
  if (!layer.isCoherent)
    for (VkMemoryType &type : properties->memoryTypes)
      type.propertyFlags &= ~VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
}

static void getQueueFamilies(VkPhysicalDevice device, uint32_t *count,
                             VkQueueFamilyProperties *families) {
  next<getQueueFamilies>(device, count, families);
  for (VkQueueFamilyProperties &family :
       std::span(families, families ? *count : 0))
    family.timestampValidBits = layer.timestampBits;
}

//===-- Memory that is not coherent ---------------------------------------===//

namespace {
struct Allocation {
  VkDeviceSize bytes = 0;
  char *onDevice = nullptr;
  std::vector<char> onHost;
};
} // namespace

static std::map<VkDeviceMemory, Allocation> allocations;

static VkResult allocate(VkDevice device, const VkMemoryAllocateInfo *info,
                         const VkAllocationCallbacks *allocator,
                         VkDeviceMemory *memory) {
  if (shouldFail())
    return layer.failure;
  VkResult result = next<allocate>(device, info, allocator, memory);
  if (result == VK_SUCCESS)
    allocations[*memory] = {info->allocationSize, nullptr, {}};
  return result;
}

/// The runtime maps only whole allocations.
static VkResult map(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset,
                    VkDeviceSize size, VkMemoryMapFlags flags, void **data) {
  if (shouldFail())
    return layer.failure;
  VkResult result = next<map>(device, memory, offset, size, flags, data);
  if (result == VK_SUCCESS && !layer.isCoherent) {
    Allocation &own = allocations.at(memory);
    own.onDevice = static_cast<char *>(*data);
    own.onHost.assign(own.bytes, 'x');
    *data = own.onHost.data();
  }
  return result;
}

template <bool isFlush>
static VkResult synchronize(VkDevice, uint32_t count,
                            const VkMappedMemoryRange *ranges) {
  if (shouldFail())
    return layer.failure;
  for (const VkMappedMemoryRange &range : std::span(ranges, count)) {
    Allocation &own = allocations.at(range.memory);
    char *host = own.onHost.data() + range.offset,
         *device = own.onDevice + range.offset;
    std::memcpy(isFlush ? device : host, isFlush ? host : device,
                std::min(range.size, own.bytes - range.offset));
  }
  return VK_SUCCESS;
}

//===-- Work --------------------------------------------------------------===//

static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *infos,
                       VkFence fence) {
  ++layer.submissions;
  return shouldFail() ? layer.failure
                      : next<submit>(queue, count, infos, fence);
}

static VkResult waitForFences(VkDevice device, uint32_t count,
                              const VkFence *fences, VkBool32 all,
                              uint64_t timeout) {
  if (shouldFail())
    return layer.failure;
  VkResult result = next<waitForFences>(device, count, fences, all, timeout);
  return layer.losesDevice ? VK_ERROR_DEVICE_LOST : result;
}

template <typename... Arguments>
static void recordBarrier(VkCommandBuffer commands, VkPipelineStageFlags from,
                          VkPipelineStageFlags to, VkDependencyFlags flags,
                          uint32_t memoryBarriers, Arguments... rest) {
  next<recordBarrier<Arguments...>>(commands, from, to, flags,
                                    layer.dropsBarriers ? 0 : memoryBarriers,
                                    rest...);
}

//===-- The loader's way in -----------------------------------------------===//

using Hooks =
    std::map<std::string_view, PFN_vkVoidFunction (*)(PFN_vkVoidFunction)>;

template <typename Function, Function hook>
static PFN_vkVoidFunction insert(PFN_vkVoidFunction original) {
  next<hook> = reinterpret_cast<Function>(original);
  return reinterpret_cast<PFN_vkVoidFunction>(hook);
}

#define HOOK(NAME, FUNCTION) {#NAME, insert<PFN_##NAME, FUNCTION>}

static PFN_vkVoidFunction intercept(const Hooks &hooks, const char *name,
                                    PFN_vkVoidFunction original) {
  auto hook = hooks.find(name);
  return original && hook != hooks.end() ? hook->second(original) : original;
}

extern "C" PFN_vkVoidFunction getDeviceFunction(VkDevice device,
                                                const char *name) {
  static const Hooks hooks = {
      HOOK(vkAllocateCommandBuffers, mayFail),
      HOOK(vkAllocateDescriptorSets, mayFail),
      HOOK(vkAllocateMemory, allocate),
      HOOK(vkBeginCommandBuffer, mayFail),
      HOOK(vkBindBufferMemory, mayFail),
      HOOK(vkBindImageMemory, mayFail),
      HOOK(vkCmdPipelineBarrier, recordBarrier),
      HOOK(vkCreateBuffer, mayFail),
      HOOK(vkCreateCommandPool, mayFail),
      HOOK(vkCreateComputePipelines, mayFail),
      HOOK(vkCreateDescriptorPool, mayFail),
      HOOK(vkCreateDescriptorSetLayout, mayFail),
      HOOK(vkCreateFence, mayFail),
      HOOK(vkCreateImage, mayFail),
      HOOK(vkCreateImageView, mayFail),
      HOOK(vkCreatePipelineCache, mayFail),
      HOOK(vkCreatePipelineLayout, mayFail),
      HOOK(vkCreateQueryPool, mayFail),
      HOOK(vkCreateShaderModule, mayFail),
      HOOK(vkEndCommandBuffer, mayFail),
      HOOK(vkFlushMappedMemoryRanges, synchronize<true>),
      HOOK(vkGetQueryPoolResults, mayFail),
      HOOK(vkInvalidateMappedMemoryRanges, synchronize<false>),
      HOOK(vkMapMemory, map),
      HOOK(vkQueueSubmit, submit),
      HOOK(vkResetCommandPool, mayFail),
      HOOK(vkResetFences, mayFail),
      HOOK(vkWaitForFences, waitForFences)};
  if (name == std::string_view("vkGetDeviceProcAddr"))
    return reinterpret_cast<PFN_vkVoidFunction>(getDeviceFunction);
  return intercept(hooks, name, getNextDeviceFunction(device, name));
}

extern "C" PFN_vkVoidFunction getInstanceFunction(VkInstance instance,
                                                  const char *name) {
  static const Hooks hooks = {
      HOOK(vkCreateDevice, createDevice),
      HOOK(vkGetPhysicalDeviceMemoryProperties, getMemoryProperties),
      HOOK(vkGetPhysicalDeviceProperties, getProperties),
      HOOK(vkGetPhysicalDeviceProperties2, getProperties2),
      HOOK(vkGetPhysicalDeviceQueueFamilyProperties, getQueueFamilies)};
  if (name == std::string_view("vkCreateInstance"))
    return reinterpret_cast<PFN_vkVoidFunction>(createInstance);
  if (name == std::string_view("vkGetInstanceProcAddr"))
    return reinterpret_cast<PFN_vkVoidFunction>(getInstanceFunction);
  return intercept(hooks, name, getNextInstanceFunction(instance, name));
}

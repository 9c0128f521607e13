#include "vulkan/Pipelines.h"

#include "DiskCache.h"
#include "format/Module_generated.h"
#include "smalti/error.hpp"
#include "vulkan/VulkanStream.h"

using namespace smalti;
using namespace smalti::runtime;
using namespace smalti::runtime::vulkan;

static constexpr auto kCompute = vk::ShaderStageFlagBits::eCompute;

static uint32_t findMaxImages(const Context &context,
                              const format::Module &module) {
  context.checkUsable();
  uint32_t count = 0,
           limit = context.properties.limits.maxPerStageDescriptorStorageImages;
  for (const format::Kernel *kernel : *module.kernels())
    count = std::max(count, kernel->images());
  if (count > limit)
    throw Error(SMALTI_UNSUPPORTED, "a kernel has ", count, " textures, and ",
                context.capabilities.description.model, " allows ", limit);
  return count;
}

static vk::raii::DescriptorSetLayout createImageLayout(const Context &context,
                                                       uint32_t count) {
  std::vector<vk::DescriptorSetLayoutBinding> bindings;
  while (bindings.size() < count)
    bindings.emplace_back(bindings.size(), vk::DescriptorType::eStorageImage, 1,
                          kCompute);
  return {context.device, vk::DescriptorSetLayoutCreateInfo({}, bindings)};
}

static vk::raii::PipelineLayout createLayout(const Context &context,
                                             vk::DescriptorSetLayout images) {
  vk::PushConstantRange range(kCompute, 0,
                              context.properties.limits.maxPushConstantsSize);
  return {context.device, vk::PipelineLayoutCreateInfo({}, images, range)};
}

Pipelines::Pipelines(Context &context, const format::Module &module)
    : context(context), module(module),
      maxImages(findMaxImages(context, module)),
      imageLayout(createImageLayout(context, maxImages)),
      layout(createLayout(context, imageLayout)) {
  for (const format::Kernel *kernel : *module.kernels()) {
    if (!kernel->spirv() || kernel->spirv()->empty())
      throw Error(SMALTI_DAMAGED_MODULE, "the module has no SPIR-V for '",
                  kernel->entry()->str(), "'");
    pipelines.emplace_back(nullptr);
  }
}

Pipelines::~Pipelines() {
  if (!context.isInherited())
    return;
  imageLayout.release();
  layout.release();
  for (vk::raii::Pipeline &pipeline : pipelines)
    pipeline.release();
}

std::unique_ptr<Stream> Pipelines::createStream() {
  context.checkUsable();
  return std::make_unique<VulkanStream>(context, *this);
}

template <typename Range>
static std::string_view asText(const Range &range) {
  return {reinterpret_cast<const char *>(range.data()),
          range.size() * sizeof(range[0])};
}

vk::raii::Pipeline vulkan::createPipeline(const Context &context,
                                          const Shader &shader,
                                          vk::PipelineLayout layout,
                                          uint32_t layoutImages) {
  vk::raii::ShaderModule module(
      context.device, {{}, shader.spirv.size_bytes(), shader.spirv.data()});
  std::vector<vk::SpecializationMapEntry> entries;
  while (entries.size() < shader.constants.size())
    entries.emplace_back(entries.size(), entries.size() * sizeof(uint32_t),
                         sizeof(uint32_t));
  vk::SpecializationInfo constants(entries.size(), entries.data(),
                                   shader.constants.size_bytes(),
                                   shader.constants.data());
  vk::PipelineShaderStageCreateInfo stage({}, kCompute, module, shader.entry,
                                          &constants);
  vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo subgroup(
      shader.subgroupSize);
  if (shader.subgroupSize != 0) {
    stage.flags = vk::PipelineShaderStageCreateFlagBits::eRequireFullSubgroups;
    if (context.capabilities.canRequireSubgroupSize)
      stage.pNext = &subgroup;
  }

  // A file for each pipeline, so that writers have nothing to merge.
  const vk::PhysicalDeviceProperties &device = context.properties;
  std::array numbers = {device.vendorID, device.deviceID, device.driverVersion,
                        shader.subgroupSize, layoutImages};
  CacheEntry entry("pipelines",
                   std::array{asText(numbers), asText(device.pipelineCacheUUID),
                              asText(shader.spirv), asText(shader.constants)});
  std::optional<std::string> stored = entry.read();
  std::string_view start = stored ? *stored : std::string_view();
  vk::raii::PipelineCache cache(context.device,
                                {{}, start.size(), start.data()});
  vk::raii::Pipeline pipeline(context.device, cache,
                              vk::ComputePipelineCreateInfo({}, stage, layout));
  if (!stored)
    entry.write(asText(cache.getData()));
  return pipeline;
}

vk::Pipeline Pipelines::getPipeline(uint32_t index) {
  std::scoped_lock lock(mutex);
  const format::Kernel &kernel = *module.kernels()->Get(index);
  if (!*pipelines[index])
    pipelines[index] =
        createPipeline(context,
                       {{kernel.spirv()->data(), kernel.spirv()->size()},
                        kernel.entry()->c_str(),
                        kernel.subgroup_size()},
                       layout, maxImages);
  return pipelines[index];
}

void Pipelines::record(const vk::raii::CommandBuffer &commands,
                       const Launch &launch, const Piece &piece,
                       vk::DescriptorSet images) {
  const vk::PhysicalDeviceLimits &limits = context.properties.limits;
  size_t argumentBytes = launch.arguments.size() * sizeof(uint64_t);
  if (argumentBytes + sizeof(uint64_t) > limits.maxPushConstantsSize)
    throw Error(SMALTI_DAMAGED_MODULE, "a kernel has too many arguments");
  if (images)
    commands.bindDescriptorSets(vk::PipelineBindPoint::eCompute, layout, 0,
                                images, {});

  commands.bindPipeline(vk::PipelineBindPoint::eCompute,
                        getPipeline(launch.kernel));
  if (!launch.arguments.empty())
    commands.pushConstants<uint64_t>(layout, kCompute, 0, launch.arguments);
  // After its arguments, a kernel finds the number of its first workgroup.
  uint64_t step = limits.maxComputeWorkGroupCount[0];
  for (uint64_t first = piece.firstTask; first < piece.endTask; first += step) {
    commands.pushConstants<uint64_t>(layout, kCompute, argumentBytes, first);
    commands.dispatch(std::min(piece.endTask - first, step), 1, 1);
  }
}

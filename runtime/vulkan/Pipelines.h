#ifndef SMALTI_RUNTIME_VULKAN_PIPELINES_H
#define SMALTI_RUNTIME_VULKAN_PIPELINES_H

#include "vulkan/Context.h"
#include "vulkan/Submissions.h"

namespace smalti::runtime::vulkan {

struct Shader {
  std::span<const uint32_t> spirv;
  const char *entry;
  /// 0 if any will do.
  uint32_t subgroupSize;
  /// The specialization constants, by their IDs.
  std::span<const uint32_t> constants = {};
};

/// Takes the driver's work from the cache on disk, or leaves it there.
vk::raii::Pipeline createPipeline(const Context &context, const Shader &shader,
                                  vk::PipelineLayout layout,
                                  uint32_t layoutImages);

/// A module's kernels. The driver compiles each when it is first needed, so a
/// variant that never runs costs nothing.
class Pipelines : public Kernels {
public:
  Pipelines(Context &context, const format::Module &module);
  ~Pipelines() override;

  std::unique_ptr<Stream> createStream() override;
  /// Records `piece` of `launch`, as several dispatches if the device's limit
  /// demands. `images` is null if it has none.
  void record(const vk::raii::CommandBuffer &commands, const Launch &launch,
              const Piece &piece, vk::DescriptorSet images);
  /// That of every kernel's images.
  vk::DescriptorSetLayout getImageLayout() const { return imageLayout; }
  uint32_t getMaxImages() const { return maxImages; }

private:
  vk::Pipeline getPipeline(uint32_t kernel);

  Context &context;
  const format::Module &module;
  uint32_t maxImages;
  vk::raii::DescriptorSetLayout imageLayout;
  vk::raii::PipelineLayout layout;
  std::mutex mutex;
  std::vector<vk::raii::Pipeline> pipelines;
};

} // namespace smalti::runtime::vulkan

#endif // SMALTI_RUNTIME_VULKAN_PIPELINES_H

#ifndef SMALTI_RUNTIME_VULKAN_VULKANSTREAM_H
#define SMALTI_RUNTIME_VULKAN_VULKANSTREAM_H

#include "vulkan/Buffer.h"
#include "vulkan/Image.h"
#include "vulkan/Pipelines.h"

#include <map>

namespace smalti::runtime::vulkan {

/// Runs a call as one submission: uploads, kernels, downloads. The command
/// buffer is recorded again only when sizes or addresses change.
class VulkanStream : public Stream {
public:
  VulkanStream(Context &context, Pipelines &pipelines);
  ~VulkanStream() override;

  uint64_t bindHost(size_t slot, std::span<std::byte> host,
                    Direction direction) override;
  void bindImage(size_t slot, const ImageType &type, Direction direction,
                 const Memory *memory) override;
  void run(std::span<const Launch> launches) override;
  double time(std::span<const Launch> launches, uint32_t repeats) override;

private:
  /// The device's copy of a host argument.
  struct Mirror {
    std::span<std::byte> host;
    Direction direction = Direction::In;
    std::unique_ptr<Buffer> buffer;
    /// Set where the host cannot map `buffer`.
    std::unique_ptr<Buffer> staging;

    Buffer &getMapped() const { return staging ? *staging : *buffer; }
  };

  struct Texture {
    std::unique_ptr<Image> image;
    Direction direction = Direction::Neither;
    /// What it is copied from or to.
    vk::Buffer buffer;
    /// Tells a buffer from a freed one that had the same handle.
    uint64_t serial = 0;
  };

  /// With `timedRepeats` of 0, the launches run once, without timestamps.
  void execute(std::span<const Launch> launches, uint32_t timedRepeats);
  void record(std::span<const Launch> launches, uint32_t timedRepeats);
  void recordCopies(Direction direction);
  void recordImageCopies(Direction direction);
  /// A set for each launch; null for one without images.
  std::vector<vk::DescriptorSet>
  describeImages(std::span<const Launch> launches);

  Context &context;
  Pipelines &pipelines;
  std::unique_ptr<Commands> commands;
  vk::raii::QueryPool timestamps;
  std::vector<Mirror> mirrors;
  std::map<size_t, Texture> textures;
  vk::raii::DescriptorPool descriptors = nullptr;

  bool isRecorded = false;
  std::vector<Launch> recordedLaunches;
  uint32_t recordedRepeats = 0;
};

} // namespace smalti::runtime::vulkan

#endif // SMALTI_RUNTIME_VULKAN_VULKANSTREAM_H

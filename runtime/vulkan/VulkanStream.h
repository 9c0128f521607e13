#ifndef SMALTI_RUNTIME_VULKAN_VULKANSTREAM_H
#define SMALTI_RUNTIME_VULKAN_VULKANSTREAM_H

#include "vulkan/Buffer.h"
#include "vulkan/Commands.h"
#include "vulkan/Image.h"
#include "vulkan/Pipelines.h"
#include "vulkan/Timestamps.h"

#include <map>

namespace smalti::runtime::vulkan {

/// Runs a call: uploads, kernels, downloads. Unless it is long, that is one
/// submission. It is recorded again only when sizes or addresses change.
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
  std::vector<double> timeEach(std::span<const Launch> launches) override;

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

  enum class Timed : uint8_t { Nothing, Whole, EachLaunch };

  /// The driver's objects, of which a child process must destroy none.
  struct Recording {
    /// For each submission.
    std::vector<Commands> commands;
    std::optional<Timestamps> timestamps;
    vk::raii::DescriptorPool descriptors = nullptr;

    std::vector<Launch> launches;
    uint32_t repeats = 0;
    Timed timed = Timed::Nothing;
  };

  void execute(std::span<const Launch> launches, uint32_t repeats, Timed timed);
  void record(std::span<const Launch> launches, uint32_t repeats, Timed timed);
  void recordKernels(Commands &commands, const Submission &pieces,
                     std::span<const vk::DescriptorSet> images);
  void recordCopies(Commands &commands, Direction direction);
  void recordImageCopies(Commands &commands, Direction direction);
  /// A set for each launch; null for one without images.
  std::vector<vk::DescriptorSet>
  describeImages(std::span<const Launch> launches);

  Context &context;
  Pipelines &pipelines;
  std::vector<Mirror> mirrors;
  std::map<size_t, Texture> textures;
  std::unique_ptr<Recording> recording;
  bool isRecorded = false;
};

} // namespace smalti::runtime::vulkan

#endif // SMALTI_RUNTIME_VULKAN_VULKANSTREAM_H

#include "vulkan/VulkanStream.h"

#include "smalti/error.hpp"

#include <algorithm>

using namespace smalti;
using namespace smalti::runtime;
using namespace smalti::runtime::vulkan;

VulkanStream::VulkanStream(Context &context, Pipelines &pipelines)
    : context(context), pipelines(pipelines),
      commands(std::make_unique<Commands>(context)),
      timestamps(context.device, {{}, vk::QueryType::eTimestamp, 2}) {}

VulkanStream::~VulkanStream() {
  if (!context.isInherited())
    return;
  std::ignore = commands.release();
  timestamps.release();
  descriptors.release();
}

/// A copy on the device takes tens of microseconds to start, so a small
/// argument goes where both sides can reach it.
static Buffer::Use chooseUse(size_t bytes, Direction direction) {
  constexpr size_t kMaxUpload = 512 << 10, kMaxDownload = 128 << 10;
  if (direction == Direction::In)
    return bytes <= kMaxUpload ? Buffer::Use::Upload : Buffer::Use::Kernels;
  return bytes <= kMaxDownload ? Buffer::Use::Download : Buffer::Use::Kernels;
}

uint64_t VulkanStream::bindHost(size_t slot, std::span<std::byte> host,
                                Direction direction) {
  mirrors.resize(std::max(mirrors.size(), slot + 1));
  Mirror &mirror = mirrors[slot];
  isRecorded &= mirror.host.size() == host.size();
  if (!host.empty() &&
      (!mirror.buffer || mirror.buffer->getBytes() < host.size())) {
    isRecorded = false;
    mirror = {};
    auto buffer = std::make_unique<Buffer>(context, host.size(),
                                           chooseUse(host.size(), direction));
    if (!buffer->isMapped())
      mirror.staging =
          std::make_unique<Buffer>(context, host.size(), Buffer::Use::Staging);
    mirror.buffer = std::move(buffer);
  }
  mirror.host = host;
  mirror.direction = direction;
  return host.empty() ? 0 : mirror.buffer->getAddress();
}

void VulkanStream::bindImage(size_t slot, const ImageType &type,
                             Direction direction, const Memory *memory) {
  Texture &texture = textures[slot];
  const Buffer *buffer = nullptr;
  if (direction != Direction::Neither)
    buffer = memory ? static_cast<const Buffer *>(memory)
                    : mirrors[slot].buffer.get();
  uint64_t serial = buffer ? buffer->getSerial() : 0;
  isRecorded &= texture.serial == serial;
  if (!texture.image || texture.image->getType() != type) {
    isRecorded = false;
    texture.image.reset();
    texture.image = std::make_unique<Image>(context, type);
  }
  texture.direction = direction;
  texture.buffer = buffer ? buffer->getHandle() : nullptr;
  texture.serial = serial;
}

std::vector<vk::DescriptorSet>
VulkanStream::describeImages(std::span<const Launch> launches) {
  std::vector<vk::DescriptorSet> sets(launches.size());
  if (textures.empty() || launches.empty() || pipelines.getMaxImages() == 0)
    return sets;
  constexpr auto kType = vk::DescriptorType::eStorageImage;
  vk::DescriptorPoolSize size(kType,
                              launches.size() * pipelines.getMaxImages());
  descriptors = vk::raii::DescriptorPool(
      context.device, vk::DescriptorPoolCreateInfo({}, launches.size(), size));
  vk::DescriptorSetLayout layout = pipelines.getImageLayout();
  for (size_t step = 0; step < launches.size(); ++step) {
    const std::vector<uint32_t> &slots = launches[step].images;
    if (slots.empty())
      continue;
    if (slots.size() > pipelines.getMaxImages())
      throw Error(SMALTI_DAMAGED_MODULE, "a kernel has too many images");
    // The pool frees its sets.
    sets[step] = context.device.allocateDescriptorSets({descriptors, layout})
                     .front()
                     .release();
    for (uint32_t binding = 0; binding < slots.size(); ++binding) {
      vk::DescriptorImageInfo image(
          {}, textures.at(slots[binding]).image->getView(),
          vk::ImageLayout::eGeneral);
      context.device.updateDescriptorSets(
          vk::WriteDescriptorSet(sets[step], binding, 0, kType, image), {});
    }
  }
  return sets;
}

void VulkanStream::recordImageCopies(Direction direction) {
  if (textures.empty())
    return;
  commands->barrier();
  for (const auto &[slot, texture] : textures) {
    if (direction == Direction::In)
      texture.image->recordDiscard(commands->buffer);
    if (texture.direction == direction)
      texture.image->recordCopy(commands->buffer, texture.buffer, direction);
  }
  commands->barrier();
}

void VulkanStream::recordCopies(Direction direction) {
  bool isUpload = direction == Direction::In;
  bool copied = false;
  for (const Mirror &mirror : mirrors) {
    if (!mirror.staging || mirror.host.empty() || mirror.direction != direction)
      continue;
    if (!isUpload && !copied)
      commands->barrier();
    vk::Buffer staging = mirror.staging->getHandle();
    vk::Buffer buffer = mirror.buffer->getHandle();
    commands->buffer.copyBuffer(isUpload ? staging : buffer,
                                isUpload ? buffer : staging,
                                vk::BufferCopy(0, 0, mirror.host.size()));
    copied = true;
  }
  if (isUpload && copied)
    commands->barrier();
}

void VulkanStream::record(std::span<const Launch> launches,
                          uint32_t timedRepeats) {
  const vk::raii::CommandBuffer &buffer = commands->buffer;
  auto stamp = [&](uint32_t query) {
    if (timedRepeats == 0)
      return;
    buffer.resetQueryPool(timestamps, query, 1);
    buffer.writeTimestamp(vk::PipelineStageFlagBits::eBottomOfPipe, timestamps,
                          query);
  };

  isRecorded = false;
  commands->begin();
  std::vector<vk::DescriptorSet> images = describeImages(launches);
  recordCopies(Direction::In);
  recordImageCopies(Direction::In);
  stamp(0);
  bool isFirst = true;
  for (uint32_t i = 0; i < std::max(timedRepeats, 1U); ++i) {
    for (const Launch &launch : launches) {
      if (launch.tasks == 0)
        continue;
      if (!std::exchange(isFirst, false))
        commands->kernelBarrier();
      pipelines.record(buffer, launch, images[&launch - launches.data()]);
    }
  }
  stamp(1);
  recordImageCopies(Direction::Out);
  recordCopies(Direction::Out);
  commands->end();
  recordedLaunches.assign(launches.begin(), launches.end());
  recordedRepeats = timedRepeats;
  isRecorded = true;
}

void VulkanStream::execute(std::span<const Launch> launches,
                           uint32_t timedRepeats) {
  context.checkProcess();
  if (!isRecorded || recordedRepeats != timedRepeats ||
      !std::ranges::equal(launches, recordedLaunches))
    record(launches, timedRepeats);

  for (const Mirror &mirror : mirrors)
    if (mirror.direction == Direction::In && !mirror.host.empty())
      mirror.getMapped().write(mirror.host);
  commands->submit();
  for (const Mirror &mirror : mirrors)
    if (mirror.direction == Direction::Out && !mirror.host.empty())
      mirror.getMapped().read(mirror.host);
}

void VulkanStream::run(std::span<const Launch> launches) {
  execute(launches, /*timedRepeats=*/0);
}

double VulkanStream::time(std::span<const Launch> launches, uint32_t repeats) {
  context.checkProcess();
  uint32_t validBits =
      context.physical.getQueueFamilyProperties()[context.queueFamily]
          .timestampValidBits;
  if (validBits == 0)
    throw Error(SMALTI_UNSUPPORTED, context.capabilities.description.model,
                " has no timestamps to time a call with");
  execute(launches, repeats);
  auto [result, ticks] = timestamps.getResults<uint64_t>(
      0, 2, 2 * sizeof(uint64_t), sizeof(uint64_t),
      vk::QueryResultFlagBits::e64 | vk::QueryResultFlagBits::eWait);
  uint64_t elapsed = (ticks[1] - ticks[0]) & (UINT64_MAX >> (64 - validBits));
  return static_cast<double>(elapsed) *
         context.properties.limits.timestampPeriod * 1e-9;
}

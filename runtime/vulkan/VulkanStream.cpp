#include "vulkan/VulkanStream.h"

#include <algorithm>

using namespace smalti;
using namespace smalti::runtime;
using namespace smalti::runtime::vulkan;

VulkanStream::VulkanStream(Context &context, Pipelines &pipelines)
    : context(context), pipelines(pipelines),
      recording(std::make_unique<Recording>()) {}

VulkanStream::~VulkanStream() {
  if (context.isInherited())
    std::ignore = recording.release();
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
  recording->descriptors = vk::raii::DescriptorPool(
      context.device, vk::DescriptorPoolCreateInfo({}, launches.size(), size));
  vk::DescriptorSetLayout layout = pipelines.getImageLayout();
  for (size_t step = 0; step < launches.size(); ++step) {
    const std::vector<uint32_t> &slots = launches[step].images;
    if (slots.empty())
      continue;
    // The pool frees its sets.
    sets[step] =
        context.device.allocateDescriptorSets({recording->descriptors, layout})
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

void VulkanStream::recordImageCopies(Commands &commands, Direction direction) {
  if (textures.empty())
    return;
  commands.barrier();
  for (const auto &[slot, texture] : textures) {
    if (direction == Direction::In)
      texture.image->recordDiscard(commands.buffer);
    if (texture.direction == direction)
      texture.image->recordCopy(commands.buffer, texture.buffer, direction);
  }
  commands.barrier();
}

void VulkanStream::recordCopies(Commands &commands, Direction direction) {
  bool isUpload = direction == Direction::In;
  bool copied = false;
  for (const Mirror &mirror : mirrors) {
    if (!mirror.staging || mirror.host.empty() || mirror.direction != direction)
      continue;
    if (!isUpload && !copied)
      commands.barrier();
    vk::Buffer staging = mirror.staging->getHandle();
    vk::Buffer buffer = mirror.buffer->getHandle();
    commands.buffer.copyBuffer(isUpload ? staging : buffer,
                               isUpload ? buffer : staging,
                               vk::BufferCopy(0, 0, mirror.host.size()));
    copied = true;
  }
  if (isUpload && copied)
    commands.barrier();
}

void VulkanStream::recordKernels(Commands &commands, const Submission &pieces,
                                 std::span<const vk::DescriptorSet> images) {
  std::optional<Timestamps> &timestamps = recording->timestamps;
  if (timestamps)
    timestamps->recordStart(commands.buffer);
  for (const Piece &piece : pieces) {
    if (&piece != pieces.data())
      commands.kernelBarrier();
    pipelines.record(commands.buffer, recording->launches[piece.launch], piece,
                     images[piece.launch]);
    if (recording->timed == Timed::EachLaunch)
      timestamps->recordLap(commands.buffer, piece.launch);
  }
  if (recording->timed == Timed::Whole)
    timestamps->recordLap(commands.buffer, 0);
}

void VulkanStream::record(std::span<const Launch> launches, uint32_t repeats,
                          Timed timed) {
  isRecorded = false;
  recording->launches.assign(launches.begin(), launches.end());
  recording->repeats = repeats;
  recording->timed = timed;
  std::vector<Submission> submissions =
      divideWork(context.capabilities.description, launches, repeats);
  std::vector<vk::DescriptorSet> images = describeImages(launches);
  recording->timestamps.reset();
  if (timed != Timed::Nothing) {
    size_t count = 0;
    for (const Submission &pieces : submissions)
      count += 1 + (timed == Timed::Whole ? 1 : pieces.size());
    recording->timestamps.emplace(context, count);
  }

  std::vector<Commands> &all = recording->commands;
  while (all.size() > submissions.size())
    all.pop_back();
  while (all.size() < submissions.size())
    all.emplace_back(context);
  for (size_t i = 0; i < all.size(); ++i) {
    all[i].begin();
    if (i == 0) {
      recordCopies(all[i], Direction::In);
      recordImageCopies(all[i], Direction::In);
    }
    recordKernels(all[i], submissions[i], images);
    if (i + 1 == all.size()) {
      recordImageCopies(all[i], Direction::Out);
      recordCopies(all[i], Direction::Out);
    }
    all[i].end();
  }
  isRecorded = true;
}

void VulkanStream::execute(std::span<const Launch> launches, uint32_t repeats,
                           Timed timed) {
  context.checkUsable();
  if (!isRecorded || recording->repeats != repeats ||
      recording->timed != timed ||
      !std::ranges::equal(launches, recording->launches))
    record(launches, repeats, timed);

  for (const Mirror &mirror : mirrors)
    if (mirror.direction == Direction::In && !mirror.host.empty())
      mirror.getMapped().write(mirror.host, /*offset=*/0);
  for (Commands &commands : recording->commands)
    commands.submit();
  for (const Mirror &mirror : mirrors)
    if (mirror.direction == Direction::Out && !mirror.host.empty())
      mirror.getMapped().read(mirror.host);
}

void VulkanStream::run(std::span<const Launch> launches) {
  execute(launches, /*repeats=*/1, Timed::Nothing);
}

double VulkanStream::time(std::span<const Launch> launches, uint32_t repeats) {
  execute(launches, repeats, Timed::Whole);
  return recording->timestamps->readTotals(1).front();
}

std::vector<double> VulkanStream::timeEach(std::span<const Launch> launches) {
  execute(launches, /*repeats=*/1, Timed::EachLaunch);
  return recording->timestamps->readTotals(launches.size());
}

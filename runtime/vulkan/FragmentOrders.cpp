#include "vulkan/FragmentOrders.h"

#include "vulkan/Buffer.h"
#include "vulkan/Commands.h"
#include "vulkan/Pipelines.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "fragment_order_bf16.h"
#include "fragment_order_f16.h"

using namespace smalti::runtime::vulkan;

static constexpr uint32_t kPlaces = 1024;

namespace {
/// As in fragment_order.comp.
struct Probe {
  std::array<uint16_t, kPlaces> source;
  std::array<std::array<float, kPlaces>, 2> held;
  std::array<uint32_t, 2> lengths;
};

struct Format {
  const char *name;
  vk::ComponentTypeKHR type;
  int fractionBits;
  uint16_t one;
  std::span<const uint32_t> spirv;

  /// The floats from 1 up stand for a matrix's places.
  float getValue(uint32_t place) const {
    uint32_t steps = 1U << fractionBits;
    return std::ldexp(static_cast<float>(steps + (place % steps)),
                      static_cast<int>(place / steps) - fractionBits);
  }
};
} // namespace

static Probe runProbe(Context &context, const Format &format,
                      const vk::CooperativeMatrixPropertiesKHR &shape) {
  Probe probe{};
  std::ranges::generate(probe.source,
                        [next = format.one]() mutable { return next++; });
  Buffer buffer(context, sizeof probe, Buffer::Use::Kernels);
  buffer.write(std::as_bytes(std::span(&probe, 1)), /*offset=*/0);

  constexpr auto kCompute = vk::ShaderStageFlagBits::eCompute;
  vk::PushConstantRange range(kCompute, 0, sizeof(uint64_t));
  vk::raii::PipelineLayout layout(context.device, {{}, {}, range});
  uint32_t lanes = context.capabilities.subgroupSize;
  std::array constants = {lanes, shape.MSize, shape.NSize, shape.KSize};
  vk::raii::Pipeline pipeline =
      createPipeline(context, {format.spirv, "main", lanes, constants}, layout,
                     /*layoutImages=*/0);

  Commands commands(context);
  commands.begin();
  commands.buffer.bindPipeline(vk::PipelineBindPoint::eCompute, pipeline);
  commands.buffer.pushConstants<uint64_t>(layout, kCompute, 0,
                                          buffer.getAddress());
  commands.buffer.dispatch(1, 1, 1);
  commands.end();
  commands.submit();
  buffer.read(std::as_writable_bytes(std::span(&probe, 1)));
  return probe;
}

/// Empty unless each bit of a position in `held` is one bit of a place.
static std::string describeOrder(const Format &format,
                                 std::span<const float> held) {
  std::string text;
  std::vector<uint32_t> places = {0};
  uint32_t reached = 0;
  while (places.size() < held.size()) {
    uint32_t step = 1;
    while (step < held.size() && format.getValue(step) != held[places.size()])
      step *= 2;
    reached |= step;
    text += (text.empty() ? "" : ",") + std::to_string(step);
    for (uint32_t place : std::vector(places))
      places.push_back(place + step);
  }
  bool isExplained =
      reached + 1 == held.size() &&
      std::ranges::equal(held, places, {}, {}, [&](uint32_t place) {
        return format.getValue(place);
      });
  return isExplained ? text : "";
}

static std::string measure(Context &context, const Format &format) {
  vk::CooperativeMatrixPropertiesKHR shape;
  auto getVolume = [](const auto &one) {
    return one.MSize * one.NSize * one.KSize;
  };
  for (const auto &other : context.capabilities.matrices)
    if (other.AType == format.type && other.BType == format.type &&
        other.CType == vk::ComponentTypeKHR::eFloat32 && other.KSize % 8 == 0 &&
        std::max(other.MSize, other.NSize) * other.KSize <= kPlaces &&
        getVolume(other) > getVolume(shape))
      shape = other;
  if (getVolume(shape) == 0)
    return "";

  Probe probe = runProbe(context, format, shape);
  std::string feature =
      "fragment-order " + formatShape(shape) + " " + format.name;
  for (size_t side : {0, 1}) {
    uint32_t places = (side == 0 ? shape.MSize : shape.NSize) * shape.KSize;
    std::string order =
        describeOrder(format, std::span(probe.held[side]).first(places));
    if (order.empty() ||
        probe.lengths[side] * context.capabilities.subgroupSize != places)
      return "";
    feature += " " + order;
  }
  return feature;
}

std::vector<std::string>
smalti::runtime::vulkan::measureFragmentOrders(Context &context) {
  std::vector<std::string> features;
  if (!context.capabilities.description.features.contains("float16"))
    return features;
  using Type = vk::ComponentTypeKHR;
  for (const Format &format :
       {Format{"f16", Type::eFloat16, 10, 0x3C00, fragment_order_f16},
        Format{"bf16", Type::eBfloat16, 7, 0x3F80, fragment_order_bf16}})
    if (std::string feature = measure(context, format); !feature.empty())
      features.push_back(feature);
  return features;
}

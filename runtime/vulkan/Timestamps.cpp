#include "vulkan/Timestamps.h"

#include "smalti/error.hpp"

using namespace smalti;
using namespace smalti::runtime::vulkan;

static uint64_t getValidBits(const Context &context) {
  uint32_t bits =
      context.physical.getQueueFamilyProperties()[context.queueFamily]
          .timestampValidBits;
  if (bits == 0)
    throw Error(SMALTI_UNSUPPORTED, context.capabilities.description.model,
                " has no timestamps to time a call with");
  return UINT64_MAX >> (64 - bits);
}

Timestamps::Timestamps(const Context &context, uint32_t count)
    : validBits(getValidBits(context)),
      secondsPerTick(context.properties.limits.timestampPeriod * 1e-9),
      capacity(count),
      queries(context.device, {{}, vk::QueryType::eTimestamp, count}) {}

void Timestamps::record(const vk::raii::CommandBuffer &commands,
                        std::optional<size_t> total) {
  if (totals.empty())
    commands.resetQueryPool(queries, 0, capacity);
  commands.writeTimestamp(vk::PipelineStageFlagBits::eBottomOfPipe, queries,
                          totals.size());
  totals.push_back(total);
}

void Timestamps::recordStart(const vk::raii::CommandBuffer &commands) {
  record(commands, std::nullopt);
}

void Timestamps::recordLap(const vk::raii::CommandBuffer &commands,
                           size_t total) {
  record(commands, total);
}

std::vector<double> Timestamps::readTotals(size_t count) const {
  auto [result, ticks] = queries.getResults<uint64_t>(
      0, totals.size(), totals.size() * sizeof(uint64_t), sizeof(uint64_t),
      vk::QueryResultFlagBits::e64 | vk::QueryResultFlagBits::eWait);
  std::vector<double> seconds(count);
  for (size_t i = 0; i < totals.size(); ++i)
    if (totals[i])
      seconds[*totals[i]] +=
          static_cast<double>((ticks[i] - ticks[i - 1]) & validBits) *
          secondsPerTick;
  return seconds;
}

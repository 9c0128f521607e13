#ifndef SMALTI_RUNTIME_VULKAN_TIMESTAMPS_H
#define SMALTI_RUNTIME_VULKAN_TIMESTAMPS_H

#include "vulkan/Context.h"

#include <optional>

namespace smalti::runtime::vulkan {

/// Times stretches of commands on the device, and adds each to a numbered
/// total. A stretch lies within a submission, since the device's clock may
/// start again between two.
class Timestamps {
public:
  /// For up to `count` starts and laps. Throws if the device has no clock.
  Timestamps(const Context &context, uint32_t count);

  void recordStart(const vk::raii::CommandBuffer &commands);
  /// The time since the last start or lap goes to `total`.
  void recordLap(const vk::raii::CommandBuffer &commands, size_t total);
  /// In seconds, once the commands have run.
  std::vector<double> readTotals(size_t count) const;

private:
  void record(const vk::raii::CommandBuffer &commands,
              std::optional<size_t> total);

  uint64_t validBits;
  double secondsPerTick;
  uint32_t capacity;
  vk::raii::QueryPool queries;
  /// For each query; none for a start.
  std::vector<std::optional<size_t>> totals;
};

} // namespace smalti::runtime::vulkan

#endif // SMALTI_RUNTIME_VULKAN_TIMESTAMPS_H

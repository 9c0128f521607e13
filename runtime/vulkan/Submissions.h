// A system resets a GPU that one submission keeps busy for a few seconds, so
// long work is divided.

#ifndef SMALTI_RUNTIME_VULKAN_SUBMISSIONS_H
#define SMALTI_RUNTIME_VULKAN_SUBMISSIONS_H

#include "Device.h"

namespace smalti::runtime::vulkan {

/// A range of one launch's workgroups.
struct Piece {
  size_t launch;
  uint64_t firstTask, endTask;
};
using Submission = std::vector<Piece>;

/// The launches in order, `repeats` times over, in one submission or more. A
/// launch is cut into pieces only if it is too long by itself.
std::vector<Submission> divideWork(const Description &device,
                                   std::span<const Launch> launches,
                                   uint32_t repeats);

} // namespace smalti::runtime::vulkan

#endif // SMALTI_RUNTIME_VULKAN_SUBMISSIONS_H

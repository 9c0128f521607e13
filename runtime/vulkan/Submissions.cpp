#include "vulkan/Submissions.h"

#include <algorithm>
#include <cmath>

using namespace smalti::runtime;
using namespace smalti::runtime::vulkan;

/// In arithmetic operations, of which a GPU does about 16 in the time that it
/// moves a byte.
static double estimateWork(const Launch &launch) {
  return launch.operations + (16 * static_cast<double>(launch.bytes));
}

/// About a second's work for a slow device of the kind.
static double getMaxWork(const Description &device) {
  constexpr double kForSoftware = 0x1p32, kForGpu = 0x1p38, kForCore = 0x1p35;
  if (device.features.contains("software"))
    return kForSoftware;
  auto cores = device.limits.find("cores");
  if (cores == device.limits.end())
    return kForGpu;
  return std::max(kForGpu, kForCore * static_cast<double>(cores->second));
}

std::vector<Submission> vulkan::divideWork(const Description &device,
                                           std::span<const Launch> launches,
                                           uint32_t repeats) {
  double maxWork = getMaxWork(device), room = maxWork;
  std::vector<Submission> submissions(1);
  for (size_t turn = 0; turn < launches.size() * repeats; ++turn) {
    size_t step = turn % launches.size();
    uint64_t tasks = launches[step].tasks;
    double work = estimateWork(launches[step]);
    double pieces = std::max(std::ceil(work / maxWork), 1.0);
    auto each =
        static_cast<uint64_t>(std::ceil(static_cast<double>(tasks) / pieces));
    for (uint64_t first = 0; first < tasks; first += each) {
      uint64_t end = std::min(first + each, tasks);
      double share =
          work * static_cast<double>(end - first) / static_cast<double>(tasks);
      if (share > room && !submissions.back().empty()) {
        submissions.emplace_back();
        room = maxWork;
      }
      submissions.back().push_back({step, first, end});
      room -= share;
    }
  }
  return submissions;
}

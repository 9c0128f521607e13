#include "Sampling.h"

#include <chrono>

using namespace smalti;

static constexpr double kSamples = 16, kMaxRepeats = 2000;
static constexpr size_t kMinSamples = 3;

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

double smalti::timeInvocations(Function &function, Tensors inputs,
                               Tensors outputs, uint32_t repeats) {
  Clock::time_point start = Clock::now();
  for (uint32_t i = 0; i < repeats; ++i)
    function.invoke(inputs, outputs);
  return Seconds(Clock::now() - start).count() / repeats;
}

Timing smalti::sample(const std::function<double(uint32_t)> &time,
                      double warmUpSeconds, double seconds) {
  uint32_t repeats = 1;
  auto end = Clock::now() + Seconds(warmUpSeconds);
  do {
    double wanted = seconds / kSamples / std::max(time(repeats), 1e-9);
    // A GPU's commands are recorded again whenever the count changes.
    if (wanted > 2 * repeats || 2 * wanted < repeats)
      repeats = static_cast<uint32_t>(std::clamp(wanted, 1.0, kMaxRepeats));
  } while (Clock::now() < end);

  std::vector<double> samples;
  end = Clock::now() + Seconds(seconds);
  while (samples.size() < kMinSamples || Clock::now() < end)
    samples.push_back(time(repeats));
  std::ranges::sort(samples);
  return {samples[samples.size() / 2], samples.front(),
          samples.size() * repeats};
}

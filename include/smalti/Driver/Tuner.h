// Finding the fastest configs by trying them on the device.

#ifndef SMALTI_DRIVER_TUNER_H
#define SMALTI_DRIVER_TUNER_H

#include "smalti/Driver/Driver.h"

#include <functional>

namespace smalti {

/// One config of one product, once it has been tried. The first is the
/// heuristic's.
struct Trial {
  std::string product, config;
  size_t number, count;
  /// 0 if it is of no use, and then `fault` says why.
  double seconds;
  std::string fault;
};

struct TunerOptions {
  /// The most configs to try for each product, those estimated fastest first.
  size_t trials = 32;
  /// How long to time each.
  double seconds = 0.02;
  std::function<void(const Trial &)> onTrial;
};

/// Tunes the products of `source` that have a static batch, N and K, and adds
/// each winner to the file `options.tuning` as it is found. Returns a line for
/// each product.
std::string tune(const Device &device, const Source &source,
                 const PipelineOptions &options, const TunerOptions &tuner);

/// An `onTrial` that shows progress on standard error.
void showProgress(const Trial &trial);

} // namespace smalti

#endif // SMALTI_DRIVER_TUNER_H

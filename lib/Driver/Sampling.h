#ifndef SMALTI_LIB_DRIVER_SAMPLING_H
#define SMALTI_LIB_DRIVER_SAMPLING_H

#include "smalti/Driver/Driver.h"

#include <functional>

namespace smalti {

/// Samples `time`, which runs something that many times and returns the seconds
/// for each. The warm-up finds how many runs make a sample.
Timing sample(const std::function<double(uint32_t)> &time, double warmUpSeconds,
              double seconds);

/// The seconds that one of `repeats` whole calls takes.
double timeInvocations(Function &function, Tensors inputs, Tensors outputs,
                       uint32_t repeats);

} // namespace smalti

#endif // SMALTI_LIB_DRIVER_SAMPLING_H

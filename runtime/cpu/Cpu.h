#ifndef SMALTI_RUNTIME_CPU_CPU_H
#define SMALTI_RUNTIME_CPU_CPU_H

#include "Device.h"

namespace smalti::runtime {

Description describeCpu();
/// `threads` of 0 means all.
std::shared_ptr<Device> openCpu(uint32_t threads);

} // namespace smalti::runtime

#endif // SMALTI_RUNTIME_CPU_CPU_H

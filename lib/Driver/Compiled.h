#ifndef SMALTI_LIB_DRIVER_COMPILED_H
#define SMALTI_LIB_DRIVER_COMPILED_H

#include "smalti/Driver/Driver.h"

namespace smalti {

struct OpenDevice {
  std::shared_ptr<smalti_device> handle;
  bool isCpu;
};

/// Loads a .smalti file.
std::unique_ptr<Program> loadCompiled(OpenDevice device, const Source &source);

} // namespace smalti

#endif // SMALTI_LIB_DRIVER_COMPILED_H

#ifndef SMALTI_RUNTIME_MODULEFILE_H
#define SMALTI_RUNTIME_MODULEFILE_H

#include "Module.h"

namespace smalti::runtime {

/// Loads the .smalti file at `path`, in little more memory than the larger of
/// the file and what the module keeps.
std::shared_ptr<Module> loadModuleFile(std::shared_ptr<Device> device,
                                       const char *path);

} // namespace smalti::runtime

#endif // SMALTI_RUNTIME_MODULEFILE_H

#ifndef SMALTI_RUNTIME_MODULE_H
#define SMALTI_RUNTIME_MODULE_H

#include "Device.h"
#include "format/Module_generated.h"

#include <string_view>

namespace smalti::runtime {

/// A verified .smalti file, with its kernels and constants on a device.
class Module {
public:
  Module(std::shared_ptr<Device> device, std::string_view file);

  const format::Module &getPlan() const {
    return *format::GetModule(flatbuffer.data());
  }
  /// Throws an error that lists the functions if there is no such one.
  const format::Function &findFunction(std::string_view name) const;

  Device &getDevice() const { return *device; }
  Kernels &getKernels() const { return *kernels; }
  uint64_t getAddress(const format::Constant &constant) const {
    return constants->getAddress() + constant.offset();
  }

private:
  std::shared_ptr<Device> device;
  std::vector<char> flatbuffer;
  std::unique_ptr<Memory> constants;
  std::unique_ptr<Kernels> kernels;
};

} // namespace smalti::runtime

#endif // SMALTI_RUNTIME_MODULE_H

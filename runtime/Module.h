#ifndef SMALTI_RUNTIME_MODULE_H
#define SMALTI_RUNTIME_MODULE_H

#include "Plan.h"

#include <map>
#include <string_view>

namespace smalti::runtime {

/// A verified .smalti file, with its kernels and constants on a device.
class Module {
public:
  /// Is told of each part of the file that will not be read again.
  using Release = void (*)(std::span<const std::byte> part);

  Module(std::shared_ptr<Device> device, std::string_view file,
         Release release = nullptr);

  const format::Module &getPlan() const {
    return *format::GetModule(flatbuffer.data());
  }
  /// Throws an error that lists the functions if there is no such one.
  const format::Function &findFunction(std::string_view name) const;

  Device &getDevice() const { return *device; }
  Kernels &getKernels() const { return *kernels; }
  /// The function's constants, and what has been made of them.
  const KeptBuffers &getKept(const format::Function &function) const {
    return kept.at(&function);
  }

private:
  std::shared_ptr<Device> device;
  std::vector<char> flatbuffer;
  std::unique_ptr<Kernels> kernels;
  std::map<const format::Function *, KeptBuffers> kept;
};

} // namespace smalti::runtime

#endif // SMALTI_RUNTIME_MODULE_H

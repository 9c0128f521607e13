#ifndef SMALTI_PYTHON_DEVICEARRAY_H
#define SMALTI_PYTHON_DEVICEARRAY_H

#include "NumPy.h"
#include "smalti/Driver/Driver.h"

namespace smalti::python {

/// A device, with what it takes to open it again.
struct NamedDevice : Device {
  NamedDevice(const std::string &name, uint32_t threads)
      : Device(name, threads), name(name), threads(threads) {}

  std::string name;
  uint32_t threads;
};

/// An array in a device's memory. Its copies share that.
class DeviceArray {
public:
  /// `device` is a NamedDevice. Leaves the elements unset.
  DeviceArray(nb::object device, smalti_tensor type);
  static DeviceArray upload(nb::object device, nb::handle value);

  nb::object download() const;
  DeviceArray reshape(const std::vector<int64_t> &shape) const;

  const smalti_tensor &get() const { return tensor; }
  nb::handle getDevice() const { return device; }

private:
  nb::object device;
  std::shared_ptr<DeviceTensor> memory;
  smalti_tensor tensor;
};

void bindDeviceArray(nb::module_ &module);

} // namespace smalti::python

#endif // SMALTI_PYTHON_DEVICEARRAY_H

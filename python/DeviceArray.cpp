#include "DeviceArray.h"

#include "Arguments.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

using namespace smalti;
using namespace smalti::python;
using namespace nb::literals;

DeviceArray::DeviceArray(nb::object owner, smalti_tensor type)
    : device(std::move(owner)) {
  type.data = nullptr;
  memory = std::make_shared<DeviceTensor>(
      nb::cast<const NamedDevice &>(device).allocate(type));
  tensor = memory->get();
}

DeviceArray DeviceArray::upload(nb::object device, nb::handle value) {
  Arguments source;
  source.addInput(toArray(value));
  source.checkDTypesAreKnown();
  DeviceArray array(std::move(device), source.get()[0]);
  {
    nb::gil_scoped_release release;
    source.pack();
    array.memory->write(source.get()[0].data);
  }
  return array;
}

nb::object DeviceArray::download() const {
  Arguments result;
  result.addResult(tensor, /*device=*/nb::handle());
  {
    nb::gil_scoped_release release;
    result.makeRoomToUnpack();
    memory->read(result.get()[0].data);
    result.unpack();
  }
  return result.toPython();
}

DeviceArray DeviceArray::reshape(const std::vector<int64_t> &shape) const {
  // NumPy works out a -1 and checks the size, on an array of no memory.
  nb::object stand = nb::module_::import_("numpy").attr("broadcast_to")(
      0, getShapeTuple(tensor));
  smalti_tensor wanted = viewArray(stand.attr("reshape")(shape)).tensor;
  DeviceArray reshaped = *this;
  reshaped.tensor.rank = wanted.rank;
  std::ranges::copy(shapeOf(wanted), reshaped.tensor.shape);
  return reshaped;
}

static const NamedDevice &getDevice(const DeviceArray &array) {
  return nb::cast<const NamedDevice &>(array.getDevice());
}

void python::bindDeviceArray(nb::module_ &module) {
  nb::class_<DeviceArray>(module, "DeviceArray",
                          "An array that stays on a device between calls.")
      .def_prop_ro(
          "shape",
          [](const DeviceArray &self) { return getShapeTuple(self.get()); })
      .def_prop_ro("dtype",
                   [](const DeviceArray &self) {
                     return getNumPyDType(self.get().dtype);
                   })
      .def_prop_ro("device",
                   [](const DeviceArray &self) { return getDevice(self).name; })
      .def_prop_ro("_device", &DeviceArray::getDevice)
      .def("numpy", &DeviceArray::download, "A copy on the host.")
      .def("reshape", &DeviceArray::reshape, "shape"_a,
           "The same memory, with another shape.")
      .def(
          "__array__",
          [](const DeviceArray &self, nb::handle dtype, nb::handle copy) {
            if (copy.is(Py_False))
              throw nb::value_error("a DeviceArray reaches the host by a copy");
            nb::object array = self.download();
            return dtype.is_none() ? array : array.attr("astype")(dtype);
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__repr__", [](const DeviceArray &self) {
        return "DeviceArray(" + typeName(self.get()) + " on " +
               getDevice(self).name + ")";
      });
}

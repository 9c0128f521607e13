#include "Arguments.h"

#include "DeviceArray.h"

using namespace smalti;
using namespace smalti::python;

Arguments::Arguments(size_t expectedCount) {
  arrays.reserve(expectedCount);
  tensors.reserve(expectedCount);
}

Arguments Arguments::fromInputs(nb::handle values) {
  Arguments inputs(nb::len(values));
  for (nb::handle value : values)
    inputs.addInput(value);
  return inputs;
}

void Arguments::add(nb::object array, const smalti_tensor &tensor) {
  arrays.push_back(std::move(array));
  tensors.push_back(tensor);
}

bool Arguments::addIfOnDevice(nb::handle value) {
  static const nb::handle type = nb::type<DeviceArray>();
  if (!value.type().is(type))
    return false;
  const auto &array = nb::cast<const DeviceArray &>(value);
  if (device && !device.is(array.getDevice()))
    throw Error(SMALTI_INVALID_ARGUMENT, "the arrays are on different devices");
  device = array.getDevice();
  add(nb::borrow(value), array.get());
  return true;
}

void Arguments::addInput(nb::handle value) {
  if (addIfOnDevice(value))
    return;
  nb::object array = toArray(value);
  ArrayView view = viewArray(array);
  if (!view.isUsable()) {
    array = toDenseArray(array);
    view = viewArray(array);
  }
  add(std::move(array), view.tensor);
}

bool Arguments::addOutput(nb::handle value) {
  if (addIfOnDevice(value))
    return true;
  // NumPy would make a new array of anything else.
  if (!nb::hasattr(value, "__dlpack__"))
    return false;
  nb::object array = toArray(value);
  ArrayView view = viewArray(array);
  add(std::move(array), view.tensor);
  return view.isUsable() && view.isWritable;
}

void Arguments::addResult(const smalti_tensor &type, nb::handle on) {
  if (on) {
    addIfOnDevice(nb::cast(DeviceArray(nb::borrow(on), type)));
    return;
  }
  nb::object array = allocateArray(type);
  ArrayView view = viewArray(array);
  add(std::move(array), view.tensor);
}

nb::object Arguments::toPython() const {
  if (arrays.size() == 1)
    return arrays[0];
  nb::list all;
  for (const nb::object &array : arrays)
    all.append(array);
  return nb::tuple(all);
}

std::string Arguments::getDTypeName(size_t index) const {
  return nb::str(nb::handle(arrays[index].attr("dtype"))).c_str();
}

void Arguments::checkDTypesAreKnown() const {
  for (size_t i = 0; i < tensors.size(); ++i)
    if (tensors[i].dtype == SMALTI_DTYPE_COUNT)
      nb::raise_type_error("Smalti takes no arrays of the dtype %s",
                           getDTypeName(i).c_str());
}

bool Arguments::takeBoolsAsBytes(size_t index) {
  if (!getBoolDType().equal(nb::getattr(arrays[index], "dtype")))
    return false;
  tensors[index].dtype = SMALTI_UI8;
  return true;
}

template <typename Make>
void Arguments::replaceNibbles(const Make &make) {
  for (smalti_tensor &tensor : tensors)
    if (!tensor.buffer && smalti_dtype_bits(tensor.dtype) == 4)
      tensor = packed.emplace_back(tensor.data, make(tensor)).second.get();
}

void Arguments::pack() {
  replaceNibbles([](const smalti_tensor &tensor) {
    return HostTensor::fromArray(tensor, tensor.data);
  });
}

void Arguments::makeRoomToUnpack() {
  replaceNibbles(
      [](const smalti_tensor &tensor) { return HostTensor(tensor); });
}

void Arguments::unpack() const {
  for (const auto &[array, copy] : packed)
    copy.toArray(array);
}

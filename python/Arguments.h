#ifndef SMALTI_PYTHON_ARGUMENTS_H
#define SMALTI_PYTHON_ARGUMENTS_H

#include "NumPy.h"
#include "smalti/Driver/Driver.h"
#include "smalti/Driver/HostTensor.h"

namespace smalti::python {

/// Python's arrays as the runtime takes them, kept alive for a call.
class Arguments {
public:
  explicit Arguments(size_t expectedCount = 1);
  static Arguments fromInputs(nb::handle values);

  /// Copies `value` only if it is not row-major.
  void addInput(nb::handle value);
  /// False if the runtime cannot write `value` as it lies.
  bool addOutput(nb::handle value);
  /// A new array, on `device` if that is set.
  void addResult(const smalti_tensor &type, nb::handle device);

  Tensors get() const { return tensors; }
  /// The one array, or a tuple of them.
  nb::object toPython() const;
  std::string getDTypeName(size_t index) const;
  void checkDTypesAreKnown() const;
  /// Whether the array is of bools, which then count as ui8.
  bool takeBoolsAsBytes(size_t index);
  /// Where the DeviceArrays among them are, if there are any.
  nb::handle getDevice() const { return device; }

  // NumPy gives a 4-bit element a byte, and the runtime half of one. These
  // need no GIL.
  void pack();
  void makeRoomToUnpack();
  void unpack() const;

private:
  bool addIfOnDevice(nb::handle value);
  void add(nb::object array, const smalti_tensor &tensor);
  template <typename Make>
  void replaceNibbles(const Make &make);

  std::vector<nb::object> arrays;
  std::vector<smalti_tensor> tensors;
  nb::handle device;
  /// NumPy's memory, and what stands in for it.
  std::vector<std::pair<void *, HostTensor>> packed;
};

} // namespace smalti::python

#endif // SMALTI_PYTHON_ARGUMENTS_H

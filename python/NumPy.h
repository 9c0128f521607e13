// NumPy, through Python and the buffer protocol, so that the extension is tied
// to no version of its C API.

#ifndef SMALTI_PYTHON_NUMPY_H
#define SMALTI_PYTHON_NUMPY_H

#include "smalti/tensor.hpp"

#include <nanobind/nanobind.h>

namespace smalti::python {

namespace nb = nanobind;

/// Must come before the rest.
void importNumPy();

nb::handle getNumPyDType(smalti_dtype dtype);
nb::handle getBoolDType();
nb::tuple getShapeTuple(const smalti_tensor &type);

/// An array with its elements unset.
nb::object allocateArray(const smalti_tensor &type);
/// `value` as an array, which shares its memory if it is a NumPy or DLPack one.
nb::object toArray(nb::handle value);
/// A copy that is row-major and in the machine's byte order.
nb::object toDenseArray(nb::handle array);

struct ArrayView {
  /// Its dtype is SMALTI_DTYPE_COUNT if the runtime has none such.
  smalti_tensor tensor;
  bool isRowMajor, isWritable;

  bool isUsable() const {
    return isRowMajor && tensor.dtype != SMALTI_DTYPE_COUNT;
  }
};
ArrayView viewArray(nb::handle array);

} // namespace smalti::python

#endif // SMALTI_PYTHON_NUMPY_H

#include "NumPy.h"

#include "DLPack.h"
#include "smalti/Driver/HostTensor.h"

#include <array>

using namespace smalti;
using namespace smalti::python;
using namespace nb::literals;

namespace {

/// Looked up once, and kept until the process ends.
struct Names {
  nb::handle ndarray, scalar, empty, asarray, dtypeAttribute, boolDType;
  std::array<nb::handle, SMALTI_DTYPE_COUNT> dtypes;
};

} // namespace

static Names numpy;

void python::importNumPy() {
  nb::module_ module = nb::module_::import_("numpy");
  numpy.ndarray = nb::getattr(module, "ndarray").release();
  numpy.scalar = nb::getattr(module, "generic").release();
  numpy.empty = nb::getattr(module, "empty").release();
  numpy.asarray = nb::getattr(module, "asarray").release();
  numpy.dtypeAttribute = PyUnicode_InternFromString("dtype");
  numpy.boolDType = module.attr("dtype")("bool").release();
  nb::object dtypes = nb::module_::import_("smalti._arrays").attr("DTYPES");
  for (size_t i = 0; i < numpy.dtypes.size(); ++i)
    numpy.dtypes[i] =
        nb::object(dtypes[smalti_dtype_name(static_cast<smalti_dtype>(i))])
            .release();
}

nb::handle python::getNumPyDType(smalti_dtype dtype) {
  return numpy.dtypes.at(dtype);
}

nb::handle python::getBoolDType() { return numpy.boolDType; }

static smalti_dtype findDType(nb::handle dtype) {
  // NumPy has one object for each common dtype, which is much quicker to match.
  auto *found = std::ranges::find(numpy.dtypes, dtype.ptr(), &nb::handle::ptr);
  if (found == numpy.dtypes.end())
    found = std::ranges::find_if(
        numpy.dtypes, [&](nb::handle known) { return known.equal(dtype); });
  return static_cast<smalti_dtype>(found - numpy.dtypes.begin());
}

nb::tuple python::getShapeTuple(const smalti_tensor &type) {
  PyObject *made = PyTuple_New(type.rank);
  if (!made)
    throw nb::python_error();
  auto shape = nb::steal<nb::tuple>(made);
  for (uint32_t i = 0; i < type.rank; ++i)
    PyTuple_SetItem(made, i, nb::int_(type.shape[i]).release().ptr());
  return shape;
}

nb::object python::allocateArray(const smalti_tensor &type) {
  // Aligning takes longer than a small array's split vector stores do.
  constexpr size_t kCacheLine = 64, kMinAlignedBytes = 8192;
  nb::handle dtype = getNumPyDType(type.dtype);
  size_t bytes = getArrayBytes(type);
  if (bytes < kMinAlignedBytes)
    return numpy.empty(getShapeTuple(type), dtype);
  nb::object memory =
      numpy.empty(bytes + kCacheLine, getNumPyDType(SMALTI_UI8));
  auto start = reinterpret_cast<uintptr_t>(viewArray(memory).tensor.data);
  return numpy.ndarray(getShapeTuple(type), dtype, memory, -start % kCacheLine);
}

nb::object python::toArray(nb::handle value) {
  if (PyType_IsSubtype(Py_TYPE(value.ptr()),
                       reinterpret_cast<PyTypeObject *>(numpy.ndarray.ptr())))
    return nb::borrow(value);
  if (!nb::isinstance(value, numpy.scalar) && nb::hasattr(value, "__dlpack__"))
    return fromDLPack(value);
  return numpy.asarray(value);
}

nb::object python::toDenseArray(nb::handle array) {
  return numpy.asarray(
      array, array.attr(numpy.dtypeAttribute).attr("newbyteorder")("="),
      "order"_a = "C");
}

ArrayView python::viewArray(nb::handle array) {
  smalti_dtype dtype = findDType(nb::getattr(array, numpy.dtypeAttribute));
  // Asking for no format lets ml_dtypes' types through.
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_STRIDES) != 0)
    throw nb::python_error();
  std::unique_ptr<Py_buffer, void (*)(Py_buffer *)> release(&buffer,
                                                            PyBuffer_Release);
  if (buffer.ndim > SMALTI_MAX_RANK)
    throw Error(SMALTI_INVALID_ARGUMENT, "an array has ", buffer.ndim,
                " dimensions, and the limit is ", int{SMALTI_MAX_RANK});
  ArrayView view{
      {dtype, static_cast<uint32_t>(buffer.ndim), {}, buffer.buf, nullptr},
      PyBuffer_IsContiguous(&buffer, 'C') != 0,
      !buffer.readonly};
  std::copy_n(buffer.shape, buffer.ndim, view.tensor.shape);
  return view;
}

#include "DLPack.h"

#include <nanobind/ndarray.h>

#include <array>

using namespace smalti;
using namespace smalti::python;
using namespace nb::literals;

static nb::handle findDType(nb::dlpack::dtype given) {
  using Code = nb::dlpack::dtype_code;
  static constexpr std::array<std::pair<Code, smalti_dtype>, 13> kCodes = {{
      {Code::Float, SMALTI_F64},
      {Code::Float, SMALTI_F32},
      {Code::Float, SMALTI_F16},
      {Code::Bfloat, SMALTI_BF16},
      {Code::Float8_E4M3FN, SMALTI_F8E4M3FN},
      {Code::Float8_E5M2, SMALTI_F8E5M2},
      {Code::Float8_E8M0FNU, SMALTI_F8E8M0FNU},
      {Code::Int, SMALTI_I64},
      {Code::Int, SMALTI_I32},
      {Code::Int, SMALTI_I16},
      {Code::Int, SMALTI_I8},
      {Code::UInt, SMALTI_UI16},
      {Code::UInt, SMALTI_UI8},
  }};
  for (auto [code, dtype] : kCodes)
    if (given.code == static_cast<uint8_t>(code) &&
        given.bits == smalti_dtype_bits(dtype) && given.lanes == 1)
      return getNumPyDType(dtype);
  if (given == nb::dtype<bool>())
    return getBoolDType();
  nb::raise_type_error("Smalti takes no DLPack array of type code %d with %d "
                       "bits and %d lanes",
                       given.code, given.bits, given.lanes);
}

static nb::object exportCapsule(nb::handle value) {
  try {
    return value.attr("__dlpack__")("max_version"_a = nb::make_tuple(1, 1));
  } catch (const nb::python_error &error) {
    // Producers from before DLPack 1.0 take no version.
    if (!error.matches(PyExc_TypeError))
      throw;
  }
  return value.attr("__dlpack__")();
}

/// It goes as unsigned integers, since no buffer can name ml_dtypes' types.
template <typename... Access>
static nb::object view(const nb::ndarray<Access...> &array) {
  if (array.device_type() != nb::device::cpu::value &&
      array.device_type() != nb::device::cuda_host::value)
    nb::raise_type_error("a DLPack array must be in host memory, not on a "
                         "device of type %d",
                         array.device_type());
  nb::handle dtype = findDType(array.dtype());
  std::vector<size_t> shape(array.shape_ptr(),
                            array.shape_ptr() + array.ndim());
  using Owner = nb::ndarray<Access...>;
  nb::capsule owner(new Owner(array), [](void *held) noexcept {
    delete static_cast<Owner *>(held);
  });
  nb::ndarray<nb::numpy, Access...> bits(
      array.data(), shape.size(), shape.data(), owner, array.stride_ptr(),
      {static_cast<uint8_t>(nb::dlpack::dtype_code::UInt), array.dtype().bits,
       1});
  return bits.cast(nb::rv_policy::reference).attr("view")(dtype);
}

nb::object python::fromDLPack(nb::handle value) {
  nb::object capsule = exportCapsule(value);
  // Only a versioned capsule says whether its memory may be written.
  if (nb::ndarray<> array;
      PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") &&
      nb::try_cast(capsule, array, /*convert=*/false))
    return view(array);
  if (nb::ndarray<nb::ro> array;
      nb::try_cast(capsule, array, /*convert=*/false))
    return view(array);
  nb::raise_type_error("__dlpack__ gave no tensor of a version that is known");
}

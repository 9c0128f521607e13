#ifndef SMALTI_PYTHON_DLPACK_H
#define SMALTI_PYTHON_DLPACK_H

#include "NumPy.h"

namespace smalti::python {

/// A NumPy view of another framework's array. Unlike numpy.from_dlpack, it
/// takes bf16 and the 8-bit floats.
nb::object fromDLPack(nb::handle value);

} // namespace smalti::python

#endif // SMALTI_PYTHON_DLPACK_H

#ifndef SMALTI_PYTHON_PROFILE_H
#define SMALTI_PYTHON_PROFILE_H

#include "NumPy.h"

namespace smalti::python {

/// smalti.Profile and smalti.Dispatch.
void bindProfile(nb::module_ &module);

} // namespace smalti::python

#endif // SMALTI_PYTHON_PROFILE_H

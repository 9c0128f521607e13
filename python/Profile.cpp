#include "Profile.h"

#include "smalti/Driver/Driver.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>

using namespace smalti;
using namespace smalti::python;
using namespace nb::literals;

/// Each keeps the profile alive, since that holds its text.
static nb::list listDispatches(nb::pointer_and_handle<Profile> self) {
  nb::list dispatches;
  for (const smalti_dispatch &dispatch : self.p->getDispatches())
    dispatches.append(
        nb::cast(&dispatch, nb::rv_policy::reference_internal, self.h));
  return dispatches;
}

void python::bindProfile(nb::module_ &module) {
  nb::class_<smalti_dispatch>(module, "Dispatch", "One run of a kernel.")
      .def_ro("kernel", &smalti_dispatch::kernel)
      .def_ro("explanation", &smalti_dispatch::explanation)
      .def_ro("seconds", &smalti_dispatch::seconds)
      .def_ro("bytes", &smalti_dispatch::bytes)
      .def_ro("operations", &smalti_dispatch::operations)
      .def("__repr__", [](const smalti_dispatch &self) {
        return nb::str("Dispatch({}, {:.1f} us)")
            .format(self.kernel, self.seconds * 1e6);
      });
  nb::class_<Profile>(module, "Profile",
                      "Where a call's time goes. It prints as a table.")
      .def("__repr__", &Profile::getTable)
      .def_prop_ro("dispatches", listDispatches, "In the order of their runs.")
      .def(
          "save",
          [](const Profile &self, const std::filesystem::path &path) {
            self.saveTrace(path);
          },
          "path"_a, "Writes a trace that Perfetto opens.");
}

// smalti._native: devices, and the programs that they compile, tune and load.

#include "Callable.h"
#include "DeviceArray.h"
#include "Profile.h"
#include "smalti/Driver/Files.h"
#include "smalti/Driver/Tuner.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

using namespace smalti;
using namespace smalti::python;

namespace {

struct LoadedProgram {
  nb::object device;
  std::unique_ptr<Program> program;
};

using Strings = std::vector<std::string>;

Source toSource(const std::string &name, const nb::bytes &contents) {
  return {name, std::string(contents.c_str(), contents.size())};
}

template <typename Body>
auto withoutGil(const Body &body) {
  nb::gil_scoped_release release;
  return body();
}

LoadedProgram load(nb::pointer_and_handle<NamedDevice> device, Source source) {
  return {nb::borrow(device.h),
          withoutGil([&] { return device.p->load(std::move(source), {}); })};
}

void bindTrial(nb::module_ &module) {
  nb::class_<Trial>(module, "Trial")
      .def_ro("product", &Trial::product)
      .def_ro("config", &Trial::config)
      .def_ro("number", &Trial::number)
      .def_ro("count", &Trial::count)
      .def_ro("seconds", &Trial::seconds)
      .def_ro("fault", &Trial::fault);
  module.def("show_progress", &showProgress);
}

void bindProgram(nb::module_ &module) {
  nb::class_<LoadedProgram>(module, "Program")
      .def_prop_ro("function_names",
                   [](const LoadedProgram &self) {
                     return self.program->getFunctionNames();
                   })
      .def("function", [](const LoadedProgram &self, const std::string &name) {
        return std::make_unique<Callable>(
            self.device, name,
            withoutGil([&] { return self.program->getFunction(name); }));
      });
}

void bindDevice(nb::module_ &module) {
  nb::class_<NamedDevice>(module, "Device")
      .def(nb::init<const std::string &, uint32_t>())
      .def_ro("name", &NamedDevice::name)
      .def_ro("threads", &NamedDevice::threads)
      .def_prop_ro("description", &Device::getDescription)
      .def_prop_ro("is_lost", &Device::isLost)
      .def("upload", &DeviceArray::upload)
      .def("prepare",
           [](const NamedDevice &self, const std::string &name,
              const nb::bytes &contents, const Strings &without,
              const std::string &config, const std::string &tuning,
              bool usesCache) {
             Source source = toSource(name, contents);
             Source prepared = withoutGil([&] {
               return self.prepare(std::move(source),
                                   {"", without, config, tuning}, usesCache);
             });
             return nb::bytes(prepared.contents.data(),
                              prepared.contents.size());
           })
      .def("load",
           [](nb::pointer_and_handle<NamedDevice> self, const std::string &name,
              const nb::bytes &contents) {
             return load(self, toSource(name, contents));
           })
      .def("load_module_file",
           [](nb::pointer_and_handle<NamedDevice> self, const std::string &name,
              const std::string &path) -> std::optional<LoadedProgram> {
             std::optional<Source> source = Source::findModuleFile(path);
             if (!source)
               return std::nullopt;
             source->name = name;
             return load(self, std::move(*source));
           })
      .def("tune", [](const NamedDevice &self, const nb::bytes &contents,
                      const Strings &without, const std::string &config,
                      const std::string &tuning, size_t trials,
                      const std::function<void(Trial)> &onTrial) {
        Source source = toSource("<source>", contents);
        nb::gil_scoped_release release;
        return tune(self, source, {"", without, config, tuning},
                    {.trials = trials, .onTrial = onTrial});
      });
}

Strings listDTypes() {
  Strings names;
  for (int dtype = 0; dtype < SMALTI_DTYPE_COUNT; ++dtype)
    names.emplace_back(smalti_dtype_name(static_cast<smalti_dtype>(dtype)));
  return names;
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming,
// performance-unnecessary-value-param)
NB_MODULE(_native, module) {
  // Other packages keep modules, and so open devices, alive past shutdown.
  nb::set_leak_warnings(false);
  importNumPy();
  // NOLINTNEXTLINE(bugprone-throw-keyword-missing, bugprone-unused-raii)
  nb::exception<Error>(module, "Error", PyExc_RuntimeError);
  module.attr("ELEMENTS") = listDTypes();
  module.def("devices", &Device::list);
  module.def("physical_shape", &getPhysicalShape);
  module.def("to_numpy", &toArray);
  module.def("write_file",
             [](const std::filesystem::path &path, const nb::bytes &contents) {
               writeFile(std::filesystem::absolute(path).native(),
                         {contents.c_str(), contents.size()});
             });
  module.def("check", [](const nb::bytes &contents, const std::string &function,
                         nb::handle inputs, nb::handle results) {
    Source source = toSource("<source>", contents);
    Arguments from = Arguments::fromInputs(inputs),
              to = Arguments::fromInputs(results);
    nb::gil_scoped_release release;
    from.pack();
    to.pack();
    checkWithReference(source, function, from.get(), to.get());
  });
  bindDeviceArray(module);
  bindProfile(module);
  bindCallable(module);
  bindTrial(module);
  bindProgram(module);
  bindDevice(module);
}

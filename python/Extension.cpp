// smalti._native: the driver, on arrays that the Python package has prepared.

#include "smalti/Driver/Driver.h"
#include "smalti/Driver/HostTensor.h"
#include "smalti/Driver/Tuner.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <optional>

namespace nb = nanobind;
using namespace nb::literals;
using namespace smalti;

namespace {

using Array = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
using Arrays = std::vector<Array>;
/// An element type's name, and a shape.
using TensorType = std::pair<std::string, std::vector<int64_t>>;

std::vector<TensorType> describe(Tensors tensors) {
  std::vector<TensorType> types;
  for (const smalti_tensor &tensor : tensors)
    types.emplace_back(smalti_dtype_name(tensor.dtype),
                       std::vector(tensor.shape, tensor.shape + tensor.rank));
  return types;
}

/// Arrays as the runtime takes them. Those of 4-bit elements are packed.
class Arguments {
public:
  Arguments(const Arrays &arrays, Tensors declared, bool areInputs)
      : arrays(arrays) {
    if (arrays.size() != declared.size())
      throw Error(SMALTI_INVALID_ARGUMENT, "expected ", declared.size(),
                  " arrays");
    for (const Array &array : arrays) {
      smalti_tensor tensor{};
      tensor.dtype = declared[tensors.size()].dtype;
      tensor.rank = std::min<size_t>(array.ndim(), SMALTI_MAX_RANK);
      std::copy_n(array.shape_ptr(), tensor.rank, tensor.shape);
      tensor.data = const_cast<void *>(array.data());
      if (tensor.rank != array.ndim() ||
          array.nbytes() != getArrayBytes(tensor))
        throw Error(SMALTI_INVALID_ARGUMENT, "an array is not a ",
                    typeName(tensor));

      std::optional<HostTensor> &copy = packed.emplace_back();
      if (smalti_dtype_bits(tensor.dtype) == 4)
        copy = areInputs ? HostTensor::fromArray(tensor, array.data())
                         : HostTensor(tensor);
      tensors.push_back(copy ? copy->get() : tensor);
    }
  }

  Tensors get() const { return tensors; }

  void unpack() const {
    for (size_t i = 0; i < arrays.size(); ++i)
      if (const std::optional<HostTensor> &copy = packed[i])
        copy->toArray(const_cast<void *>(arrays[i].data()));
  }

private:
  const Arrays &arrays;
  std::vector<smalti_tensor> tensors;
  std::vector<std::optional<HostTensor>> packed;
};

/// Calls `body(inputs, outputs)` without the GIL.
template <typename Body>
void withTensors(Function &function, const Arrays &inputs,
                 const Arrays &outputs, const Body &body) {
  nb::gil_scoped_release release;
  Arguments in(inputs, function.getInputs(), /*areInputs=*/true);
  Arguments out(outputs, function.getOutputs(), /*areInputs=*/false);
  body(in.get(), out.get());
  out.unpack();
}

Source toSource(const std::string &name, const nb::bytes &contents) {
  return {name, std::string(contents.c_str(), contents.size())};
}

void bindFunction(nb::module_ &module) {
  nb::class_<Function>(module, "Function")
      .def_prop_ro("inputs",
                   [](Function &self) { return describe(self.getInputs()); })
      .def_prop_ro("outputs",
                   [](Function &self) { return describe(self.getOutputs()); })
      .def_prop_ro("weights",
                   [](Function &self) { return describe(self.getWeights()); })
      .def_prop_ro("kept_bytes", &Function::countKeptBytes)
      .def("bind",
           [](Function &self, const Arrays &weights) {
             nb::gil_scoped_release release;
             return self.bind(
                 Arguments(weights, self.getWeights(), true).get());
           })
      .def("infer",
           [](Function &self, const Arrays &inputs) {
             return describe(
                 self.infer(Arguments(inputs, self.getInputs(), true).get()));
           })
      .def("invoke",
           [](Function &self, const Arrays &inputs, const Arrays &outputs) {
             withTensors(self, inputs, outputs, [&](Tensors in, Tensors out) {
               self.invoke(in, out);
             });
           })
      .def("benchmark",
           [](Function &self, const Arrays &inputs, const Arrays &outputs,
              double seconds) {
             double median = 0;
             withTensors(self, inputs, outputs, [&](Tensors in, Tensors out) {
               median =
                   self.benchmark(in, out, seconds, /*isWarm=*/false).seconds;
             });
             return median;
           })
      .def("explain", &Function::explain);
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming,
// performance-unnecessary-value-param)
NB_MODULE(_native, module) {
  // NOLINTNEXTLINE(bugprone-throw-keyword-missing, bugprone-unused-raii)
  nb::exception<Error>(module, "Error", PyExc_RuntimeError);
  module.def("devices", &Device::list);
  bindFunction(module);

  nb::class_<Trial>(module, "Trial")
      .def_ro("product", &Trial::product)
      .def_ro("config", &Trial::config)
      .def_ro("number", &Trial::number)
      .def_ro("count", &Trial::count)
      .def_ro("seconds", &Trial::seconds)
      .def_ro("fault", &Trial::fault);
  module.def("show_progress", &showProgress);

  nb::class_<Program>(module, "Program")
      .def_prop_ro("function_names", &Program::getFunctionNames)
      .def("function", &Program::getFunction);

  nb::class_<Device>(module, "Device")
      .def(nb::init<const std::string &, uint32_t>())
      .def_prop_ro("description", &Device::getDescription)
      .def("load",
           [](const Device &self, const std::string &name,
              const nb::bytes &contents,
              const std::vector<std::string> &without,
              const std::string &config, const std::string &tuning) {
             Source source = toSource(name, contents);
             nb::gil_scoped_release release;
             return self.load(source, {"", without, config, tuning});
           })
      .def("tune",
           [](const Device &self, const nb::bytes &contents,
              const std::vector<std::string> &without,
              const std::string &config, const std::string &tuning,
              size_t trials, const std::function<void(Trial)> &onTrial) {
             Source source = toSource("<source>", contents);
             nb::gil_scoped_release release;
             return tune(self, source, {"", without, config, tuning},
                         {.trials = trials, .onTrial = onTrial});
           });
}

#include "Callable.h"

#include "DeviceArray.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>

using namespace smalti;
using namespace smalti::python;
using namespace nb::literals;

static std::string getName(smalti_dtype dtype) {
  return nb::str(getNumPyDType(dtype)).c_str();
}

static bool isSeveral(nb::handle out) {
  return nb::isinstance<nb::tuple>(out) || nb::isinstance<nb::list>(out);
}

static bool isLost(nb::handle device) {
  return nb::cast<const NamedDevice &>(device).isLost();
}

Callable::Callable(nb::object owner, std::string name,
                   std::unique_ptr<Function> function)
    : device(std::move(owner)),
      isReference(nb::cast<const NamedDevice &>(device).isReference()),
      name(std::move(name)), function(std::move(function)) {}

void Callable::checkDevice(const Arguments &given) const {
  if (!given.getDevice() || given.getDevice().is(device))
    return;
  if (isLost(device) || isLost(given.getDevice()))
    throw Error(SMALTI_DEVICE_FAILURE, "'", name,
                "' or one of its arrays is on a device that was lost");
  auto describe = [](nb::handle handle) {
    const auto &own = nb::cast<const NamedDevice &>(handle);
    return own.threads
               ? own.name + " with threads=" + std::to_string(own.threads)
               : own.name;
  };
  throw Error(SMALTI_INVALID_ARGUMENT, "'", name, "' runs on ",
              describe(device), ", but was given an array on ",
              describe(given.getDevice()));
}

void Callable::check(Arguments &given, Tensors declared,
                     const char *role) const {
  if (given.get().size() != declared.size())
    nb::raise_type_error("'%s' takes %zu %s%s, not %zu", name.c_str(),
                         declared.size(), role, declared.size() == 1 ? "" : "s",
                         given.get().size());
  // Converting an array could lose data.
  for (size_t i = 0; i < declared.size(); ++i)
    if (given.get()[i].dtype != declared[i].dtype &&
        (declared[i].dtype != SMALTI_UI8 || !given.takeBoolsAsBytes(i)))
      nb::raise_type_error("%s %zu of '%s' must have the dtype %s, not %s",
                           role, i, name.c_str(),
                           getName(declared[i].dtype).c_str(),
                           given.getDTypeName(i).c_str());
  checkDevice(given);
}

std::vector<smalti_tensor> Callable::infer(const Arguments &inputs) {
  // Getting the GIL back can take milliseconds, so it is kept for quick work.
  // The reference runs the whole function to learn its shapes.
  if (std::unique_lock lock(mutex, std::defer_lock);
      !isReference && lock.try_lock())
    return function->infer(inputs.get());
  nb::gil_scoped_release release;
  std::scoped_lock turn(mutex);
  return function->infer(inputs.get());
}

Arguments Callable::makeResults(const Arguments &inputs) {
  std::vector<smalti_tensor> types = infer(inputs);
  Arguments results(types.size());
  for (const smalti_tensor &type : types)
    results.addResult(type, inputs.getDevice());
  return results;
}

Arguments Callable::takeOutputs(nb::handle out) const {
  Tensors declared = function->getOutputs();
  Arguments outputs(declared.size());
  bool isWritable = true;
  if (isSeveral(out))
    for (nb::handle value : out)
      isWritable &= outputs.addOutput(value);
  else
    isWritable = outputs.addOutput(out);

  if (!isWritable ||
      !std::ranges::equal(outputs.get(), declared, {}, &smalti_tensor::dtype,
                          &smalti_tensor::dtype)) {
    std::string names;
    for (const smalti_tensor &type : declared)
      names += (names.empty() ? "" : ", ") + getName(type.dtype);
    nb::raise_type_error("'out' must be writable row-major arrays of %s",
                         names.c_str());
  }
  checkDevice(outputs);
  return outputs;
}

template <typename Body>
void Callable::run(Arguments &inputs, Arguments &outputs, const Body &body) {
  nb::gil_scoped_release release;
  inputs.pack();
  outputs.makeRoomToUnpack();
  {
    std::scoped_lock turn(mutex);
    body(inputs.get(), outputs.get());
  }
  outputs.unpack();
}

nb::object Callable::call(Arguments &inputs, nb::handle out) {
  check(inputs, function->getInputs(), "input");
  Arguments outputs = out.is_none() ? makeResults(inputs) : takeOutputs(out);
  run(inputs, outputs,
      [&](Tensors from, Tensors to) { function->invoke(from, to); });
  if (out.is_none())
    return outputs.toPython();
  // The caller's own objects, not NumPy's views of them.
  if (!isSeveral(out))
    return nb::borrow(out);
  nb::tuple all(out);
  return all.size() == 1 ? nb::borrow(all[0]) : nb::object(all);
}

std::unique_ptr<Callable> Callable::bind(Arguments &weights) {
  check(weights, function->getWeights(), "weight");
  std::unique_ptr<Function> bound;
  Arguments none(0);
  run(weights, none,
      [&](Tensors from, Tensors) { bound = function->bind(from); });
  return std::make_unique<Callable>(device, name, std::move(bound));
}

std::string Callable::explain(Arguments &inputs) {
  check(inputs, function->getInputs(), "input");
  std::string lines;
  Arguments none(0);
  run(inputs, none, [&](Tensors from, Tensors) {
    function->infer(from);
    lines = function->explain();
  });
  return lines;
}

nb::tuple Callable::benchmark(Arguments &inputs, double seconds) {
  check(inputs, function->getInputs(), "input");
  Arguments results = makeResults(inputs);
  double median = 0;
  run(inputs, results, [&](Tensors from, Tensors to) {
    median = function->benchmark(from, to, seconds, /*isWarm=*/false).seconds;
  });
  return nb::make_tuple(median, results.toPython());
}

Profile Callable::profile(Arguments &inputs, double seconds) {
  check(inputs, function->getInputs(), "input");
  Arguments results = makeResults(inputs);
  Profile profile(nullptr);
  run(inputs, results, [&](Tensors from, Tensors to) {
    profile = function->profile(from, to, seconds);
  });
  return profile;
}

static nb::list getInputShapes(const Callable &self) {
  nb::list shapes;
  for (const smalti_tensor &input : self.get().getInputs()) {
    nb::list shape;
    for (int64_t size : shapeOf(input))
      shape.append(size == SMALTI_DYNAMIC ? nb::none() : nb::cast(size));
    shapes.append(nb::tuple(shape));
  }
  return shapes;
}

/// Calls `find(recipe, types, device)` for the function that suits `values`,
/// and then that. `find` is a functools cache. `types` has a dtype, a rank and
/// a shape for each, as int64s.
static nb::object dispatch(nb::handle find, nb::handle recipe,
                           nb::handle values, nb::handle out) {
  Arguments inputs = Arguments::fromInputs(values);
  inputs.checkDTypesAreKnown();
  std::vector<int64_t> types;
  types.reserve(inputs.get().size() * 8);
  for (const smalti_tensor &input : inputs.get()) {
    types.insert(types.end(), {input.dtype, input.rank});
    types.insert(types.end(), input.shape, input.shape + input.rank);
  }
  nb::handle device = inputs.getDevice();
  if (!device && nb::isinstance<DeviceArray>(out))
    device = nb::cast<const DeviceArray &>(out).getDevice();
  nb::object found =
      find(recipe, nb::bytes(types.data(), types.size() * sizeof(int64_t)),
           device ? device : nb::handle(Py_None));
  auto &callable = nb::cast<Callable &>(found);
  try {
    return callable.call(inputs, out);
  } catch (const Error &) {
    // The next call then compiles for a device that is opened anew.
    if (isLost(callable.getDevice()))
      find.attr("cache_clear")();
    throw;
  }
}

void python::bindCallable(nb::module_ &module) {
  nb::class_<Callable>(
      module, "Function",
      "A function of a module. Calls from several threads take turns.")
      .def(
          "__call__",
          [](Callable &self, const nb::args &values, nb::handle out) {
            Arguments inputs = Arguments::fromInputs(values);
            return self.call(inputs, out);
          },
          "inputs"_a, "out"_a = nb::none(),
          "The result, or a tuple of several. `out` gives the arrays to write.")
      .def(
          "bind",
          [](Callable &self, const nb::args &values) {
            Arguments weights = Arguments::fromInputs(values);
            return self.bind(weights);
          },
          "The function of the other inputs, with those marked `smalti.weight` "
          "packed once.")
      .def(
          "explain",
          [](Callable &self, const nb::args &values) {
            Arguments inputs = Arguments::fromInputs(values);
            return self.explain(inputs);
          },
          "A line for each dispatch that these inputs would run.")
      .def(
          "benchmark",
          [](Callable &self, const nb::args &values, double seconds) {
            Arguments inputs = Arguments::fromInputs(values);
            return self.benchmark(inputs, seconds);
          },
          "inputs"_a, "seconds"_a = 1.0,
          "The median seconds of one run on the device, and the result.")
      .def(
          "profile",
          [](Callable &self, const nb::args &values, double seconds) {
            Arguments inputs = Arguments::fromInputs(values);
            return self.profile(inputs, seconds);
          },
          "inputs"_a, "seconds"_a = 1.0,
          "The median time of each dispatch, over runs for about `seconds`.")
      .def_prop_ro(
          "kept_bytes",
          [](const Callable &self) { return self.get().countKeptBytes(); },
          "The device memory that holds its constants and bound weights.")
      .def_prop_ro("input_shapes", getInputShapes,
                   "Of the physical arrays, with None for a run-time size.");
  module.def("dispatch", dispatch, "find"_a, "recipe"_a, "values"_a,
             "out"_a.none());
}

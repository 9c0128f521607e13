#ifndef SMALTI_PYTHON_CALLABLE_H
#define SMALTI_PYTHON_CALLABLE_H

#include "Arguments.h"
#include "Turns.h"

namespace smalti::python {

/// smalti.Function: a function of Python's arrays, which threads can share.
class Callable {
public:
  /// `device` is a NamedDevice.
  Callable(nb::object device, std::string name,
           std::unique_ptr<Function> function);

  /// `out` is None, an array or a sequence of them.
  nb::object call(Arguments &inputs, nb::handle out);
  std::unique_ptr<Callable> bind(Arguments &weights);
  std::string explain(Arguments &inputs);
  nb::tuple benchmark(Arguments &inputs, double seconds);
  Profile profile(Arguments &inputs, double seconds);
  nb::handle getDevice() const { return device; }
  const Function &get() const { return *function; }

private:
  /// `role` is "input" or "weight". The runtime checks the shapes.
  void check(Arguments &given, Tensors declared, const char *role) const;
  void checkDevice(const Arguments &given) const;
  std::vector<smalti_tensor> infer(const Arguments &inputs);
  Arguments makeResults(const Arguments &inputs);
  Arguments takeOutputs(nb::handle out) const;
  /// Runs `body` without the GIL, with the arrays in the runtime's form.
  template <typename Body>
  void run(Arguments &inputs, Arguments &outputs, const Body &body);

  nb::object device;
  bool isReference;
  std::string name;
  std::unique_ptr<Function> function;
  /// Only a thread without the GIL may wait for it.
  Turns mutex;
};

void bindCallable(nb::module_ &module);

} // namespace smalti::python

#endif // SMALTI_PYTHON_CALLABLE_H

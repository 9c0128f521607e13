// The runtime's modules and calls behind the same interface as the interpreter.

#include "Compiled.h"

#include "Sampling.h"
#include "smalti/Driver/Files.h"

using namespace smalti;

namespace {

/// An idle GPU takes about this long under load to reach its full clock.
constexpr double kGpuWarmUpSeconds = 0.5;

/// Host tensors, copied to buffers if the device is a GPU, whose clock would
/// fall during transfers between timed runs.
struct Resident {
  Resident(const OpenDevice &device, Tensors host)
      : tensors(host.begin(), host.end()) {
    for (smalti_tensor &tensor : tensors) {
      if (device.isCpu || tensor.buffer)
        continue;
      DeviceTensor &copy =
          copies
              .emplace_back(tensor.data,
                            DeviceTensor(device.handle.get(), tensor))
              .second;
      copy.write(tensor.data);
      tensor = copy.get();
    }
  }

  void download() const {
    for (const auto &[host, copy] : copies)
      copy.read(host);
  }

  std::vector<smalti_tensor> tensors;
  std::vector<std::pair<void *, DeviceTensor>> copies;
};

class CompiledFunction : public Function {
public:
  CompiledFunction(OpenDevice device, smalti_call *call)
      : device(std::move(device)), call(call, smalti_call_free) {}

  Tensors getInputs() const override { return getTypes(smalti_call_inputs); }
  Tensors getOutputs() const override { return getTypes(smalti_call_outputs); }

  bool isWeight(size_t input) const override {
    return smalti_call_is_weight(call.get(), input);
  }
  size_t countKeptBytes() const override {
    return smalti_call_kept_bytes(call.get());
  }

  std::unique_ptr<Function> bind(Tensors weights) override {
    smalti_call *bound = nullptr;
    check(smalti_call_bind(call.get(), weights.data(), weights.size(), &bound));
    return std::make_unique<CompiledFunction>(device, bound);
  }

  std::vector<smalti_tensor> infer(Tensors inputs) override {
    std::vector<smalti_tensor> outputs(getOutputs().size());
    check(smalti_call_infer(call.get(), inputs.data(), inputs.size(),
                            outputs.data(), outputs.size()));
    return outputs;
  }

  void invoke(Tensors inputs, Tensors outputs) override {
    check(smalti_call_invoke(call.get(), inputs.data(), inputs.size(),
                             outputs.data(), outputs.size()));
  }

  Timing benchmark(Tensors inputs, Tensors outputs, double seconds,
                   bool isWarm) override {
    invoke(inputs, outputs);
    bool isGpu = !device.isCpu;
    Resident in(device, inputs), out(device, outputs);
    Timing timing = sample(
        [&](uint32_t repeats) {
          double each = 0;
          if (!isGpu)
            return timeInvocations(*this, inputs, outputs, repeats);
          check(smalti_call_time(call.get(), in.tensors.data(), inputs.size(),
                                 out.tensors.data(), outputs.size(), repeats,
                                 &each));
          return each;
        },
        isGpu && !isWarm ? kGpuWarmUpSeconds : seconds / 4, seconds);
    out.download();
    return timing;
  }

  Profile profile(Tensors inputs, Tensors outputs, double seconds) override {
    // Only tensors that fit the function may be copied.
    invoke(inputs, outputs);
    Resident in(device, inputs), out(device, outputs);
    smalti_profile *handle = nullptr;
    check(smalti_call_profile(call.get(), in.tensors.data(), inputs.size(),
                              out.tensors.data(), outputs.size(), seconds,
                              &handle));
    Profile result(handle);
    out.download();
    return result;
  }

  std::string explain() override { return smalti_call_explain(call.get()); }
  double countOperations() const override {
    return smalti_call_operations(call.get());
  }

private:
  Tensors getTypes(decltype(smalti_call_inputs) query) const {
    size_t count = 0;
    const smalti_tensor *types = query(call.get(), &count);
    return {types, count};
  }

  OpenDevice device;
  std::unique_ptr<smalti_call, void (*)(smalti_call *)> call;
};

class CompiledProgram : public Program {
public:
  CompiledProgram(OpenDevice device, smalti_module *module)
      : device(std::move(device)), module(module, smalti_module_free) {}

  std::vector<std::string> getFunctionNames() const override {
    std::vector<std::string> names;
    while (const char *name =
               smalti_module_function_name(module.get(), names.size()))
      names.emplace_back(name);
    return names;
  }

  std::unique_ptr<Function> getFunction(const std::string &name) override {
    smalti_call *call = nullptr;
    check(smalti_call_create(module.get(), name.c_str(), &call));
    return std::make_unique<CompiledFunction>(device, call);
  }

private:
  OpenDevice device;
  std::unique_ptr<smalti_module, void (*)(smalti_module *)> module;
};

} // namespace

std::span<const smalti_dispatch> Profile::getDispatches() const {
  size_t count = 0;
  const smalti_dispatch *first =
      smalti_profile_dispatches(handle.get(), &count);
  return {first, count};
}

void Profile::saveTrace(const std::string &path) const {
  writeFile(path, smalti_profile_trace(handle.get()));
}

std::unique_ptr<Program> smalti::loadCompiled(OpenDevice device,
                                              const Source &source) {
  const std::string &file = source.contents;
  smalti_module *module = nullptr;
  try {
    check(source.path ? smalti_module_load_file(device.handle.get(),
                                                source.path->c_str(), &module)
                      : smalti_module_load(device.handle.get(), file.data(),
                                           file.size(), &module));
  } catch (const Error &error) {
    throw Error(error.code, source.name, ": ", error.what());
  }
  return std::make_unique<CompiledProgram>(std::move(device), module);
}

#include "smalti/Driver/Driver.h"

#include <chrono>

using namespace smalti;

namespace {

class CompiledFunction : public Function {
public:
  explicit CompiledFunction(smalti_call *call) : call(call, smalti_call_free) {}

  Tensors getInputs() const override { return getTypes(smalti_call_inputs); }
  Tensors getOutputs() const override { return getTypes(smalti_call_outputs); }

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

  double time(Tensors inputs, Tensors outputs, uint32_t repeats) override {
    double seconds = 0;
    check(smalti_call_time(call.get(), inputs.data(), inputs.size(),
                           outputs.data(), outputs.size(), repeats, &seconds));
    return seconds;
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

  std::unique_ptr<smalti_call, void (*)(smalti_call *)> call;
};

class CompiledProgram : public Program {
public:
  explicit CompiledProgram(smalti_module *module)
      : module(module, smalti_module_free) {}

  std::vector<std::string> getFunctionNames() const override {
    std::vector<std::string> names;
    while (const char *name = smalti_module_function_name(module.get(), names.size()))
      names.emplace_back(name);
    return names;
  }

  std::unique_ptr<Function> getFunction(const std::string &name) override {
    smalti_call *call = nullptr;
    check(smalti_call_create(module.get(), name.c_str(), &call));
    return std::make_unique<CompiledFunction>(call);
  }

private:
  std::unique_ptr<smalti_module, void (*)(smalti_module *)> module;
};

} // namespace

static constexpr const char *kReference = "reference";

Device::Device(const std::string &name, uint32_t threads) {
  if (name == kReference)
    return;
  smalti_device *opened = nullptr;
  check(smalti_device_open(name.c_str(), threads, &opened));
  device.reset(opened, smalti_device_free);
}

std::vector<std::pair<std::string, std::string>> Device::list() {
  std::vector<std::pair<std::string, std::string>> devices;
  check(smalti_device_list(
      [](void *context, const char *name, const char *model) {
        static_cast<decltype(devices) *>(context)->emplace_back(name, model);
      },
      &devices));
  devices.emplace_back(kReference, "the scalar interpreter");
  return devices;
}

std::string Device::getDescription() const {
  if (!device)
    throw Error(SMALTI_INVALID_ARGUMENT, "the reference has no description");
  return smalti_device_description(device.get());
}

std::unique_ptr<Program> Device::load(const Source &source,
                                      PipelineOptions options) const {
  if (!device)
    return loadReference(source);
  options.target = getDescription();
  std::string compiled = source.isCompiled() ? "" : compile(source, options);
  const std::string &file = source.isCompiled() ? source.contents : compiled;
  smalti_module *module = nullptr;
  try {
    check(smalti_module_load(device.get(), file.data(), file.size(), &module));
  } catch (const Error &error) {
    throw Error(error.code, source.name, ": ", error.what());
  }
  return std::make_unique<CompiledProgram>(module);
}

Timing smalti::benchmark(Function &function, Tensors inputs, Tensors outputs,
                         double seconds) {
  constexpr double kSamples = 16, kMaxRepeats = 2000;
  constexpr size_t kMinSamples = 3;
  using Clock = std::chrono::steady_clock;
  double estimate = function.time(inputs, outputs, 1);
  uint32_t repeats = 1;
  std::vector<double> samples;
  auto sampleFor = [&](double duration, size_t minimum, bool adapts) {
    samples.clear();
    auto end = Clock::now() + std::chrono::duration<double>(duration);
    while (samples.size() < minimum || Clock::now() < end) {
      if (adapts)
        repeats = static_cast<uint32_t>(
            std::clamp(seconds / kSamples / std::max(estimate, 1e-9), 1.0, kMaxRepeats));
      estimate = function.time(inputs, outputs, repeats);
      samples.push_back(estimate);
    }
  };
  sampleFor(seconds / 2, 0, /*adapts=*/true);
  sampleFor(seconds, kMinSamples, /*adapts=*/false);
  std::ranges::sort(samples);
  return {samples[samples.size() / 2], samples.front(), samples.size() * repeats};
}

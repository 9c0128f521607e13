#include "Sampling.h"
#include "smalti/Driver/Files.h"

#include <filesystem>
#include <fstream>

using namespace smalti;

namespace {

/// An idle GPU takes about this long under load to reach its full clock.
constexpr double kGpuWarmUpSeconds = 0.5;

struct OpenDevice {
  std::shared_ptr<smalti_device> handle;
  bool isCpu;
};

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

std::optional<Source> Source::findModuleFile(const std::string &path) {
  // What is read of a pipe cannot be read again.
  if (std::error_code error;
      path == "-" || !std::filesystem::is_regular_file(path, error))
    return std::nullopt;
  Source source{path, std::string(8, '\0'), path};
  std::ifstream(path).read(source.contents.data(), std::ssize(source.contents));
  return source.isCompiled() ? std::optional(source) : std::nullopt;
}

DeviceTensor::DeviceTensor(smalti_device *device, const smalti_tensor &type)
    : tensor(type), buffer(nullptr, smalti_buffer_free) {
  check(
      smalti_buffer_create(device, smalti_tensor_bytes(&type), &tensor.buffer));
  buffer.reset(tensor.buffer);
  // The runtime reads an index on the host.
  if (type.dtype != SMALTI_I64)
    tensor.data = nullptr;
}

void DeviceTensor::write(const void *data) {
  check(smalti_buffer_write(buffer.get(), data, smalti_tensor_bytes(&tensor)));
}

void DeviceTensor::read(void *data) const {
  check(smalti_buffer_read(buffer.get(), data, smalti_tensor_bytes(&tensor)));
}

std::span<const smalti_dispatch> Profile::getDispatches() const {
  size_t count = 0;
  const smalti_dispatch *first =
      smalti_profile_dispatches(handle.get(), &count);
  return {first, count};
}

void Profile::saveTrace(const std::string &path) const {
  writeFile(path, smalti_profile_trace(handle.get()));
}

Profile Function::profile(Tensors, Tensors, double) {
  throw Error(SMALTI_UNSUPPORTED, "the reference has no kernels to profile");
}

std::vector<smalti_tensor> Function::getWeights() const {
  std::vector<smalti_tensor> weights;
  for (size_t input = 0; input < getInputs().size(); ++input)
    if (isWeight(input))
      weights.push_back(getInputs()[input]);
  return weights;
}

static constexpr const char *kReference = "reference";

Device::Device(const std::string &name, uint32_t threads)
    : isCpu(name == "cpu") {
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

DeviceTensor Device::allocate(const smalti_tensor &type) const {
  if (!device)
    throw Error(SMALTI_INVALID_ARGUMENT,
                "the reference has no memory of its own");
  return {device.get(), type};
}

DeviceTensor Device::upload(const smalti_tensor &host) const {
  DeviceTensor copy = allocate(host);
  copy.write(host.data);
  return copy;
}

Source Device::prepare(Source source, PipelineOptions options,
                       bool usesCache) const {
  if (device && !source.isCompiled()) {
    options.target = getDescription();
    return {source.name,
            (usesCache ? compileOrRecall : compile)(source, options)};
  }
  if (!options.config.empty() || !options.tuning.empty() ||
      !options.without.empty())
    throw Error(
        SMALTI_INVALID_ARGUMENT,
        "'config', 'tuning' and 'without' apply only when compiling, and ",
        device ? source.name + " is already compiled"
               : "the reference compiles nothing");
  return source;
}

std::unique_ptr<Program> Device::load(Source source,
                                      PipelineOptions options) const {
  Source prepared =
      prepare(std::move(source), std::move(options), /*usesCache=*/false);
  if (!device)
    return loadReference(prepared);
  const std::string &file = prepared.contents;
  smalti_module *module = nullptr;
  try {
    check(prepared.path ? smalti_module_load_file(
                              device.get(), prepared.path->c_str(), &module)
                        : smalti_module_load(device.get(), file.data(),
                                             file.size(), &module));
  } catch (const Error &error) {
    throw Error(error.code, prepared.name, ": ", error.what());
  }
  return std::make_unique<CompiledProgram>(OpenDevice{device, isCpu}, module);
}

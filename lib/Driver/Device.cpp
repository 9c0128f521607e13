#include "Compiled.h"

#include <filesystem>
#include <fstream>

using namespace smalti;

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
  return loadCompiled({device, isCpu}, prepared);
}

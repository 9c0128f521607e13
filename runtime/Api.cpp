// The C API: handles around the C++ objects, and exceptions turned to errors.

#include "Call.h"
#include "ModuleFile.h"
#include "Tensor.h"
#include "vulkan/Errors.h"

using namespace smalti;
using namespace smalti::runtime;

// NOLINTBEGIN(readability-identifier-naming): the C API's names.

struct smalti_error {
  smalti_error_code code;
  std::string message;
};

struct smalti_device {
  std::shared_ptr<Device> device;
  std::string description;
};

struct smalti_module {
  std::shared_ptr<const Module> module;
};

struct smalti_call : Call {
  using Call::Call;
};

struct smalti_profile {
  Profile profile;
};

/// Made ahead, as there may be no memory left to make it with.
static smalti_error *getOutOfMemory() {
  static smalti_error error{SMALTI_OUT_OF_MEMORY, "out of memory"};
  return &error;
}

template <typename Body>
static smalti_error *guarded(const Body &body) noexcept {
  try {
    try {
      body();
      return nullptr;
    } catch (const Error &error) {
      return new smalti_error{error.code, error.what()};
    } catch (const std::runtime_error &error) {
      Error explained = explainFailure(error);
      return new smalti_error{explained.code, explained.what()};
    }
  } catch (...) {
    return getOutOfMemory();
  }
}

smalti_error_code smalti_error_get_code(const smalti_error *error) {
  return error->code;
}

const char *smalti_error_message(const smalti_error *error) {
  return error->message.c_str();
}

void smalti_error_free(smalti_error *error) {
  if (error != getOutOfMemory())
    delete error;
}

smalti_error *smalti_device_list(void (*visit)(void *, const char *,
                                               const char *),
                                 void *context) {
  return guarded([&] {
    for (const DeviceListing &device : listDevices())
      visit(context, device.name.c_str(), device.model.c_str());
  });
}

smalti_error *smalti_device_open(const char *name, uint32_t threads,
                                 smalti_device **device) {
  return guarded([&] {
    std::shared_ptr<Device> opened = openDevice(name, threads);
    *device = new smalti_device{opened, opened->getDescription().toJson()};
  });
}

const char *smalti_device_description(const smalti_device *device) {
  return device->description.c_str();
}

bool smalti_device_is_lost(const smalti_device *device) {
  return device->device->isLost();
}

void smalti_device_free(smalti_device *device) { delete device; }

smalti_error *smalti_buffer_create(smalti_device *device, size_t bytes,
                                   smalti_buffer **buffer) {
  return guarded([&] {
    if (bytes > kMaxTensorBytes)
      throw Error(SMALTI_OUT_OF_MEMORY, "cannot allocate ", bytes, " bytes");
    *buffer = new smalti_buffer{device->device, device->device->allocate(bytes),
                                bytes};
  });
}

static Memory &getMemory(smalti_buffer &buffer, size_t bytes) {
  if (bytes > buffer.bytes)
    throw Error(SMALTI_INVALID_ARGUMENT, "cannot copy ", bytes,
                " bytes with a buffer of ", buffer.bytes);
  return *buffer.memory;
}

smalti_error *smalti_buffer_write(smalti_buffer *buffer, const void *data,
                                  size_t bytes) {
  return guarded([&] {
    getMemory(*buffer, bytes)
        .write({static_cast<const std::byte *>(data), bytes}, /*offset=*/0);
  });
}

smalti_error *smalti_buffer_read(smalti_buffer *buffer, void *data,
                                 size_t bytes) {
  return guarded([&] {
    getMemory(*buffer, bytes).read({static_cast<std::byte *>(data), bytes});
  });
}

void smalti_buffer_free(smalti_buffer *buffer) { delete buffer; }

smalti_error *smalti_module_load(smalti_device *device, const void *data,
                                 size_t bytes, smalti_module **module) {
  return guarded([&] {
    std::string_view file(static_cast<const char *>(data), bytes);
    *module = new smalti_module{std::make_shared<Module>(device->device, file)};
  });
}

smalti_error *smalti_module_load_file(smalti_device *device, const char *path,
                                      smalti_module **module) {
  return guarded([&] {
    *module = new smalti_module{loadModuleFile(device->device, path)};
  });
}

size_t smalti_module_function_count(const smalti_module *module) {
  return module->module->getPlan().functions()->size();
}

const char *smalti_module_function_name(const smalti_module *module,
                                        size_t index) {
  if (index >= smalti_module_function_count(module))
    return nullptr;
  return module->module->getPlan().functions()->Get(index)->name()->c_str();
}

void smalti_module_free(smalti_module *module) { delete module; }

smalti_error *smalti_call_create(smalti_module *module, const char *function,
                                 smalti_call **call) {
  return guarded([&] {
    const format::Function &found = module->module->findFunction(function);
    *call = new smalti_call(Call::Prepared{
        module->module, found, module->module->getKept(found), {}});
  });
}

smalti_error *smalti_call_copy(const smalti_call *call, smalti_call **copy) {
  return guarded([&] { *copy = new smalti_call(call->getPrepared()); });
}

bool smalti_call_is_weight(const smalti_call *call, size_t input) {
  return call->isWeight(input);
}

smalti_error *smalti_call_bind(const smalti_call *call,
                               const smalti_tensor *weights,
                               size_t weight_count, smalti_call **bound) {
  return guarded([&] {
    *bound = new smalti_call(call->bindWeights({weights, weight_count}));
  });
}

size_t smalti_call_kept_bytes(const smalti_call *call) {
  return call->countKeptBytes();
}

void smalti_call_free(smalti_call *call) { delete call; }

const smalti_tensor *smalti_call_inputs(const smalti_call *call,
                                        size_t *count) {
  *count = call->getDeclaredInputs().size();
  return call->getDeclaredInputs().data();
}

const smalti_tensor *smalti_call_outputs(const smalti_call *call,
                                         size_t *count) {
  *count = call->getDeclaredOutputs().size();
  return call->getDeclaredOutputs().data();
}

smalti_error *smalti_call_infer(smalti_call *call, const smalti_tensor *inputs,
                                size_t input_count, smalti_tensor *outputs,
                                size_t output_count) {
  return guarded(
      [&] { call->infer({inputs, input_count}, {outputs, output_count}); });
}

smalti_error *smalti_call_invoke(smalti_call *call, const smalti_tensor *inputs,
                                 size_t input_count,
                                 const smalti_tensor *outputs,
                                 size_t output_count) {
  return guarded(
      [&] { call->invoke({inputs, input_count}, {outputs, output_count}); });
}

smalti_error *smalti_call_time(smalti_call *call, const smalti_tensor *inputs,
                               size_t input_count, const smalti_tensor *outputs,
                               size_t output_count, uint32_t repeats,
                               double *seconds) {
  return guarded([&] {
    *seconds =
        call->time({inputs, input_count}, {outputs, output_count}, repeats);
  });
}

const char *smalti_call_explain(smalti_call *call) {
  const char *text = "";
  smalti_error_free(guarded([&] { text = call->explain().c_str(); }));
  return text;
}

double smalti_call_operations(const smalti_call *call) {
  return call->countOperations();
}

smalti_error *smalti_call_profile(smalti_call *call,
                                  const smalti_tensor *inputs,
                                  size_t input_count,
                                  const smalti_tensor *outputs,
                                  size_t output_count, double seconds,
                                  smalti_profile **profile) {
  return guarded([&] {
    *profile = new smalti_profile{
        call->profile({inputs, input_count}, {outputs, output_count}, seconds)};
  });
}

const smalti_dispatch *smalti_profile_dispatches(const smalti_profile *profile,
                                                 size_t *count) {
  *count = profile->profile.getDispatches().size();
  return profile->profile.getDispatches().data();
}

const char *smalti_profile_table(const smalti_profile *profile) {
  return profile->profile.getTable().c_str();
}

const char *smalti_profile_trace(const smalti_profile *profile) {
  return profile->profile.getTrace().c_str();
}

void smalti_profile_free(smalti_profile *profile) { delete profile; }

// NOLINTEND(readability-identifier-naming)

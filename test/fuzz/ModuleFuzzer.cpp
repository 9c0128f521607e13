// .smalti files with a right checksum, loaded and called on a device that
// checks what it is asked and runs nothing.

#include "Call.h"
#include "Fuzzer.h"
#include "format/Container.h"
#include "smalti/tensor.hpp"

using namespace smalti;
using namespace smalti::runtime;

namespace {

/// The most that a weight may take, since binding one reads it.
constexpr size_t kHostBytes = 1 << 16;

struct InertMemory : Memory {
  explicit InertMemory(size_t bytes) : bytes(bytes) {}

  uint64_t getAddress() const override { return 0; }
  void write(std::span<const std::byte> source, size_t offset) override {
    require(offset <= bytes && source.size() <= bytes - offset,
            "a write fits its memory");
    // So that ASan sees the source read.
    static std::vector<std::byte> sink;
    sink.assign(source.begin(), source.end());
  }
  void read(std::span<std::byte> destination) override {
    require(destination.size() <= bytes, "a read fits its memory");
  }

  size_t bytes;
};

struct InertStream : Stream {
  explicit InertStream(const format::Module &module) : module(module) {}

  uint64_t bindHost(size_t, std::span<std::byte>, Direction) override {
    return 0;
  }
  void bindImage(size_t, const ImageType &, Direction,
                 const Memory *) override {}
  void run(std::span<const Launch> launches) override {
    for (const Launch &launch : launches) {
      require(launch.kernel < module.kernels()->size(), "the kernel exists");
      require(launch.images.size() ==
                  module.kernels()->Get(launch.kernel)->images(),
              "a kernel is given the images that it takes");
    }
  }
  double time(std::span<const Launch>, uint32_t) override { return 0; }
  std::vector<double> timeEach(std::span<const Launch> launches) override {
    return std::vector<double>(launches.size());
  }

  const format::Module &module;
};

struct InertKernels : Kernels {
  explicit InertKernels(const format::Module &module) : module(module) {}

  std::unique_ptr<Stream> createStream() override {
    return std::make_unique<InertStream>(module);
  }

  const format::Module &module;
};

struct InertDevice : Device {
  const Description &getDescription() const override { return description; }
  std::unique_ptr<Memory> allocate(size_t bytes) override {
    return std::make_unique<InertMemory>(bytes);
  }
  std::unique_ptr<Kernels> load(const format::Module &module) override {
    return std::make_unique<InertKernels>(module);
  }

  Description description = {"vulkan",
                             "inert",
                             {"int64"},
                             {{"image-size", 256},
                              {"push-constant-bytes", 128},
                              {"shared-bytes", 16384},
                              {"workgroup-size", 128}}};
};

/// Calls functions with every run-time size, and every index, equal to `size`.
class Caller {
public:
  Caller(std::shared_ptr<Device> device, int64_t size)
      : device(std::move(device)), size(size) {}

  void invoke(Call &call) {
    std::vector<smalti_tensor> inputs,
        outputs(call.getDeclaredOutputs().size());
    for (const smalti_tensor &type : call.getDeclaredInputs())
      inputs.push_back(fillSizes(type));
    call.infer(inputs, outputs);
    // Buffers, since tensors on the host could not be this large.
    std::vector<smalti_buffer> buffers(
        inputs.size() + outputs.size(),
        {device, device->allocate(SIZE_MAX), SIZE_MAX});
    smalti_buffer *next = buffers.data();
    for (auto *tensors : {&inputs, &outputs})
      for (smalti_tensor &tensor : *tensors)
        tensor.buffer = next++;
    call.invoke(inputs, outputs);
    call.explain();
    call.countOperations();
  }

  void bindAndInvoke(Call &call) {
    static std::array<std::byte, kHostBytes> zeros;
    std::vector<smalti_tensor> weights;
    for (size_t input = 0; input < call.getDeclaredInputs().size(); ++input) {
      if (!call.isWeight(input))
        continue;
      weights.push_back(fillSizes(call.getDeclaredInputs()[input]));
      weights.back().data = zeros.data();
      if (smalti_tensor_bytes(&weights.back()) > kHostBytes)
        return;
    }
    Call bound(call.bindWeights(weights));
    invoke(bound);
  }

private:
  smalti_tensor fillSizes(smalti_tensor type) {
    std::ranges::replace(type.shape, int64_t{SMALTI_DYNAMIC}, size);
    type.data = &size;
    return type;
  }

  std::shared_ptr<Device> device;
  int64_t size;
};

} // namespace

template <typename Body>
static void allowRefusal(const Body &body) {
  try {
    body();
  } catch (const Error &error) {
    require(*error.what() != '\0', "a refusal has a message");
  }
}

static void loadAndCall(std::string_view file) {
  static auto device = std::make_shared<InertDevice>();
  auto module = std::make_shared<Module>(device, file);
  for (const format::Function *function : *module->getPlan().functions()) {
    Call call({module, *function, module->getKept(*function), {}});
    for (int64_t size : {0L, 1L, 20L, 1L << 31, INT64_MAX}) {
      Caller caller(device, size);
      allowRefusal([&] { caller.invoke(call); });
      allowRefusal([&] { caller.bindAndInvoke(call); });
    }
  }
}

void fuzz(std::string_view input) {
  std::vector<char> copy(input.begin(), input.end());
  std::string_view file(copy.data(), copy.size());
  if (file.size() >= sizeof(format::Header)) {
    uint64_t checksum = format::computeChecksum(file);
    std::memcpy(&copy[offsetof(format::Header, checksum)], &checksum,
                sizeof checksum);
  }
  allowRefusal([&] { loadAndCall(file); });
}

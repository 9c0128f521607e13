#include "HostMemory.h"
#include "Tensor.h"
#include "cpu/Cpu.h"
#include "cpu/SharedObject.h"
#include "cpu/Threads.h"
#include "format/Module_generated.h"
#include "smalti/error.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <optional>

using namespace smalti;
using namespace smalti::runtime;

namespace {

constexpr uint32_t kMaxThreads = 1024;

using KernelFunction = void (*)(const uint64_t *arguments, std::byte *scratch,
                                uint64_t task);

/// How many tasks of one thread's share have been taken.
struct alignas(64) Share {
  std::atomic<uint64_t> taken;
};

/// One launch. A thread starts on the same share of the tasks in every call,
/// whose data its own cache may still hold, and then helps with the others.
struct Job {
  KernelFunction kernel;
  const Launch &launch;
  std::byte *scratch;
  size_t scratchBytes;
  std::span<Share> shares;

  static void work(void *context) {
    Job &job = *static_cast<Job *>(context);
    size_t thread = getThreadNumber(), count = job.shares.size();
    std::byte *scratch = job.scratch + (thread * job.scratchBytes);
    for (size_t turn = 0; turn < count; ++turn) {
      size_t share = (thread + turn) % count;
      uint64_t first = job.launch.tasks * share / count,
               end = job.launch.tasks * (share + 1) / count;
      std::atomic<uint64_t> &taken = job.shares[share].taken;
      for (uint64_t task = first + taken++; task < end; task = first + taken++)
        job.kernel(job.launch.arguments.data(), scratch, task);
    }
  }
};

class CpuStream : public Stream {
public:
  CpuStream(std::span<const KernelFunction> kernels, size_t scratchBytes,
            uint32_t threads)
      : kernels(kernels), scratchBytes(alignUp(scratchBytes, kPageBytes)),
        threads(threads), shares(threads),
        scratch(this->scratchBytes * threads) {}

  uint64_t bindHost(size_t /*slot*/, std::span<std::byte> host,
                    Direction /*direction*/) override {
    return reinterpret_cast<uint64_t>(host.data());
  }

  void bindImage(size_t /*slot*/, const ImageType & /*type*/,
                 Direction /*direction*/, const Memory * /*memory*/) override {
    throw Error(SMALTI_DAMAGED_MODULE, "a module for the CPU has an image");
  }

  void run(std::span<const Launch> launches) override {
    for (const Launch &launch : launches) {
      KernelFunction kernel = kernels[launch.kernel];
      if (threads == 1 || launch.tasks <= 1) {
        for (uint64_t task = 0; task < launch.tasks; ++task)
          kernel(launch.arguments.data(), scratch.get(), task);
        continue;
      }
      for (Share &share : shares)
        share.taken.store(0, std::memory_order_relaxed);
      Job job{kernel, launch, scratch.get(), scratchBytes, shares};
      // The team keeps one size: OpenMP ends the threads that a team omits.
      runOnThreads(threads, Job::work, &job);
    }
  }

  double time(std::span<const Launch> launches, uint32_t repeats) override {
    using Clock = std::chrono::steady_clock;
    Clock::time_point start = Clock::now();
    for (uint32_t i = 0; i < repeats; ++i)
      run(launches);
    return std::chrono::duration<double>(Clock::now() - start).count();
  }

  std::vector<double> timeEach(std::span<const Launch> launches) override {
    std::vector<double> seconds;
    seconds.reserve(launches.size());
    for (const Launch &launch : launches)
      seconds.push_back(time({&launch, 1}, /*repeats=*/1));
    return seconds;
  }

private:
  std::span<const KernelFunction> kernels;
  size_t scratchBytes;
  uint32_t threads;
  std::vector<Share> shares;
  HostMemory scratch;
};

class CpuKernels : public Kernels {
public:
  CpuKernels(const format::Module &module, uint32_t threads)
      : threads(threads) {
    if (module.kernels()->empty())
      return;
    if (!module.shared_object())
      throw Error(SMALTI_DAMAGED_MODULE, "the module has no CPU code");
    code.emplace(std::span(module.shared_object()->data(),
                           module.shared_object()->size()));
    for (const format::Kernel *kernel : *module.kernels()) {
      functions.push_back(reinterpret_cast<KernelFunction>(
          code->lookup(kernel->entry()->c_str())));
      scratchBytes = std::max(scratchBytes, kernel->scratch_bytes());
    }
    if (scratchBytes > kMaxTensorBytes)
      throw Error(SMALTI_DAMAGED_MODULE, "the module's scratch is too large");
  }

  std::unique_ptr<Stream> createStream() override {
    return std::make_unique<CpuStream>(functions, scratchBytes, threads);
  }

private:
  std::optional<SharedObject> code;
  std::vector<KernelFunction> functions;
  uint64_t scratchBytes = 0;
  uint32_t threads;
};

class CpuDevice : public Device {
public:
  explicit CpuDevice(uint32_t threads)
      : description(describeCpu()), threads(threads) {
    description.limits["cores"] = threads;
  }

  const Description &getDescription() const override { return description; }
  std::unique_ptr<Memory> allocate(size_t bytes) override {
    return std::make_unique<HostMemory>(bytes);
  }
  std::unique_ptr<Kernels> load(const format::Module &module) override {
    return std::make_unique<CpuKernels>(module, threads);
  }

private:
  Description description;
  uint32_t threads;
};

} // namespace

std::shared_ptr<Device> runtime::openCpu(uint32_t threads) {
  if (threads > kMaxThreads)
    throw Error(SMALTI_INVALID_ARGUMENT, threads,
                " threads is past the limit of ", kMaxThreads);
  return std::make_shared<CpuDevice>(threads ? threads : countThreads());
}

#include "Module.h"

#include "Verify.h"
#include "smalti/error.hpp"

using namespace smalti;
using namespace smalti::runtime;

namespace {

/// Puts each constant on the device once, however many functions have it.
class Constants {
public:
  Constants(const format::Module &plan, std::string_view data, Device &device,
            Module::Release release)
      : data(std::as_bytes(std::span(data))), device(device), release(release) {
    for (const format::Function *function : *plan.functions())
      for (const format::Constant *constant : *function->constants())
        ++find(*constant).takers;
  }

  Kept take(const format::Constant &constant) {
    Entry &entry = find(constant);
    if (!entry.memory)
      entry.memory = upload(data.subspan(constant.offset(), constant.bytes()));
    return {--entry.takers == 0 ? std::move(entry.memory) : entry.memory,
            constant.bytes()};
  }

private:
  struct Entry {
    std::shared_ptr<Memory> memory;
    /// How many are still to come.
    size_t takers = 0;
  };

  Entry &find(const format::Constant &constant) {
    return entries[{constant.offset(), constant.bytes()}];
  }

  /// In steps, so that a large constant is never held twice.
  std::unique_ptr<Memory> upload(std::span<const std::byte> source) const {
    constexpr size_t kStep = size_t{2} << 20;
    std::unique_ptr<Memory> memory = device.allocate(source.size());
    for (size_t done = 0; done < source.size(); done += kStep) {
      auto part = source.subspan(done, std::min(source.size() - done, kStep));
      memory->write(part, done);
      if (release)
        release(part);
    }
    return memory;
  }

  std::span<const std::byte> data;
  Device &device;
  Module::Release release;
  std::map<std::pair<uint64_t, uint64_t>, Entry> entries;
};

} // namespace

Module::Module(std::shared_ptr<Device> owner, std::string_view file,
               Release release)
    : device(std::move(owner)) {
  FileParts parts = verifyContainer(file);
  flatbuffer.assign(parts.flatbuffer.begin(), parts.flatbuffer.end());
  parts.flatbuffer = {flatbuffer.data(), flatbuffer.size()};
  verifyPlan(parts);
  device->getDescription().checkCanRun(getPlan());

  kernels = device->load(getPlan());

  Constants constants(getPlan(), parts.constants, *device, release);
  for (const format::Function *function : *getPlan().functions()) {
    KeptBuffers &buffers = kept[function] =
        KeptBuffers(countBuffers(*function));
    auto upload = [&](size_t buffer) {
      const format::Constant *constant = findConstant(*function, buffer);
      return constant ? constants.take(*constant) : Kept();
    };
    runInitializer(*device, *kernels, *function, format::Stage::Load,
                   Sizes(*function), buffers, upload);
  }
}

const format::Function &Module::findFunction(std::string_view name) const {
  std::vector<std::string> known;
  for (const format::Function *function : *getPlan().functions()) {
    if (function->name()->string_view() == name)
      return *function;
    known.push_back(function->name()->str());
  }
  throw noSuchFunction(name, known);
}

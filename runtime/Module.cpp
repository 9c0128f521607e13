#include "Module.h"

#include "Verify.h"
#include "smalti/error.hpp"

using namespace smalti;
using namespace smalti::runtime;

Module::Module(std::shared_ptr<Device> owner, std::string_view file)
    : device(std::move(owner)) {
  FileParts parts = verifyContainer(file);
  flatbuffer.assign(parts.flatbuffer.begin(), parts.flatbuffer.end());
  parts.flatbuffer = {flatbuffer.data(), flatbuffer.size()};
  verifyPlan(parts);
  device->getDescription().checkCanRun(getPlan());

  kernels = device->load(getPlan());

  // Functions share a constant for as long as any keeps it.
  std::map<std::pair<uint64_t, uint64_t>, std::weak_ptr<Memory>> uploaded;
  for (const format::Function *function : *getPlan().functions()) {
    KeptBuffers &buffers = kept[function] =
        KeptBuffers(countBuffers(*function));
    auto upload = [&](size_t buffer) -> Kept {
      size_t first = buffers.size() - function->constants()->size();
      if (buffer < first)
        return {};
      const format::Constant &constant =
          *function->constants()->Get(buffer - first);
      std::weak_ptr<Memory> &shared =
          uploaded[{constant.offset(), constant.bytes()}];
      std::shared_ptr<Memory> memory = shared.lock();
      if (!memory) {
        shared = memory = device->allocate(constant.bytes());
        memory->write(
            std::as_bytes(std::span(parts.constants)
                              .subspan(constant.offset(), constant.bytes())));
      }
      return {memory, constant.bytes()};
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

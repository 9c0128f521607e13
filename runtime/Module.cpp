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

  constants = device->allocate(parts.constants.size());
  constants->write(std::as_bytes(std::span(parts.constants)));
  kernels = device->load(getPlan());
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

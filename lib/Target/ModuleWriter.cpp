#include "smalti/Target/ModuleWriter.h"

#include "FunctionWriter.h"
#include "format/Container.h"
#include "smalti/Dialect/Smalti/IR/Smalti.h"
#include "smalti/Target/KernelBinaries.h"

#include <set>

using namespace smalti;
using flatbuffers::Offset;

namespace {
/// What a module's kernels need of a device.
struct Requirements {
  std::set<std::string> features;
  std::map<std::string, int64_t> limits;

  void addFeatures(ArrayAttr names) {
    if (names)
      for (StringRef name : names.getAsValueRange<StringAttr>())
        features.insert(name.str());
  }
  void addLimit(StringRef name, int64_t minimum) {
    int64_t &limit = limits[name.str()];
    limit = std::max(limit, minimum);
  }
};
} // namespace

static LogicalResult addRequirements(plan::VariantOp variant,
                                     plan::TargetAttr target,
                                     Requirements &requirements) {
  requirements.addFeatures(variant.getFeaturesAttr());
  if (variant.getLimits())
    for (NamedAttribute limit : variant.getLimitsAttr())
      requirements.addLimit(
          limit.getName(),
          cast<IntegerAttr>(limit.getValue()).getValue().getSExtValue());
  if (target.isCpu())
    return success();

  // One more holds the number of the first workgroup.
  plan::KernelOp kernel = variant.getKernel();
  int64_t arguments = kernel.getNumBuffers() + kernel.getNumSizes();
  int64_t allowed = (target.getLimit("push-constant-bytes") / 8) - 1;
  if (arguments > allowed)
    return emitError(variant.getLoc())
           << "the kernel takes " << arguments
           << " buffers and run-time sizes, and the device allows " << allowed;
  requirements.addLimit("push-constant-bytes", 8 * (arguments + 1));
  return success();
}

static FailureOr<Offset<format::Kernel>>
writeKernel(plan::VariantOp variant, plan::TargetAttr target,
            flatbuffers::FlatBufferBuilder &out) {
  if (!variant.getTasks())
    return variant.emitOpError("does not say how many tasks it runs");
  std::string entry = variant.getEntryName();
  Offset<flatbuffers::Vector<uint32_t>> words;
  if (!target.isCpu()) {
    FailureOr<SpirvBinary> binary = serializeSpirv(variant);
    if (failed(binary))
      return failure();
    entry = binary->entry;
    words = out.CreateVector(binary->words.data(), binary->words.size());
  }
  StringRef explanation = variant.getExplanation();
  if (explanation.empty() && *variant.getTasks()->getResults().begin() != 0)
    explanation = variant.getKernel().getSymName();
  auto entryString = out.CreateString(entry);
  return format::CreateKernel(
      out, entryString, out.CreateString(explanation.str()),
      variant.getScratchBytes(), words, variant.getSubgroupSize(),
      llvm::count_if(variant.getKernel().getBufferTypes(), getImage));
}

static std::string frame(const FileBuilder &parts) {
  format::Header header{};
  llvm::copy(format::kMagic, header.magic.begin());
  header.version = format::kVersion;
  header.constantsOffset = llvm::alignTo(
      sizeof(header) + parts.flatbuffer.GetSize(), format::kAlignment);
  header.fileBytes = header.constantsOffset + parts.constantData.size();

  std::string file(header.fileBytes, '\0');
  llvm::copy(parts.flatbuffer.GetBufferSpan(), &file[sizeof(header)]);
  llvm::copy(parts.constantData, &file[header.constantsOffset]);
  std::memcpy(file.data(), &header, sizeof(header));
  header.checksum = format::computeChecksum(file);
  std::memcpy(file.data(), &header, sizeof(header));
  return file;
}

FailureOr<std::string> smalti::writeModule(ModuleOp module) {
  plan::TargetAttr target = plan::getTarget(module);
  if (!target)
    return failure();
  FileBuilder file;
  flatbuffers::FlatBufferBuilder &out = file.flatbuffer;

  Requirements requirements;
  std::vector<Offset<format::Kernel>> kernels;
  for (plan::VariantOp variant : plan::getVariants(module)) {
    FailureOr<Offset<format::Kernel>> kernel =
        writeKernel(variant, target, out);
    if (failed(kernel) ||
        failed(addRequirements(variant, target, requirements)))
      return failure();
    file.kernelNumbers[variant] = kernels.size();
    kernels.push_back(*kernel);
  }
  std::vector<uint8_t> sharedObject;
  if (target.isCpu()) {
    FailureOr<std::string> linked = linkSharedObject(module, target);
    if (failed(linked))
      return failure();
    sharedObject.assign(linked->begin(), linked->end());
    // LLVM is free to use any of them.
    requirements.addFeatures(target.getFeatures());
  }

  std::vector<Offset<format::Function>> functions;
  for (func::FuncOp function : module.getOps<func::FuncOp>()) {
    FailureOr<Offset<format::Function>> written = writeFunction(function, file);
    if (failed(written))
      return failure();
    functions.push_back(*written);
  }

  std::vector<Offset<flatbuffers::String>> features;
  features.reserve(requirements.features.size());
  for (const std::string &feature : requirements.features)
    features.push_back(out.CreateString(feature));
  std::vector<Offset<format::Limit>> limits;
  limits.reserve(requirements.limits.size());
  for (const auto &[name, minimum] : requirements.limits)
    limits.push_back(format::CreateLimitDirect(out, name.c_str(), minimum));
  out.Finish(format::CreateModuleDirect(out, target.getKind().str().c_str(),
                                        &features, &limits, &kernels,
                                        &functions, &sharedObject));
  return frame(file);
}

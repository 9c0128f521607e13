#include "smalti/Target/Description.h"

#include "smalti/Support/Json.h"
#include "smalti/error.hpp"

#include "mlir/IR/Builders.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace smalti;
namespace json = llvm::json;

namespace {
struct Description {
  std::string kind;
  std::string model;
  std::vector<std::string> features;
  std::map<std::string, int64_t> limits;
};

bool fromJSON(const json::Value &value, Description &into, json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("kind", into.kind) &&
         object.mapOptional("model", into.model) &&
         object.mapOptional("features", into.features) &&
         object.mapOptional("limits", into.limits);
}
} // namespace

StringRef smalti::getNamedDeviceKind(StringRef target) {
  StringRef kind = target.split(':').first;
  return kind == "cpu" || kind == "vulkan" ? kind : "";
}

static llvm::Expected<std::string> readDescription(StringRef target) {
  if (target.starts_with("{"))
    return target.str();
  if (getNamedDeviceKind(target).empty()) {
    auto file = llvm::MemoryBuffer::getFile(target);
    if (!file)
      return llvm::createStringError(
          "the target '" + target +
          "' is not cpu, vulkan or vulkan:N, and cannot be read as a device "
          "description: " +
          file.getError().message());
    return (*file)->getBuffer().str();
  }
  try {
    smalti_device *device = nullptr;
    check(smalti_device_open(target.str().c_str(), /*threads=*/0, &device));
    std::string description = smalti_device_description(device);
    smalti_device_free(device);
    return description;
  } catch (const Error &error) {
    return llvm::createStringError(Twine(error.what()));
  }
}

llvm::Expected<plan::TargetAttr> smalti::describeTarget(MLIRContext *context,
                                                        StringRef target) {
  llvm::Expected<std::string> text = readDescription(target);
  if (!text)
    return text.takeError();
  auto fail = [&](const Twine &why) {
    return llvm::createStringError(
        "in the device description" +
        (target.starts_with("{") ? "" : " " + target.str()) + ": " + why);
  };
  llvm::Expected<json::Value> value = parseJson(*text);
  if (!value)
    return fail(toString(value.takeError()));
  Description description;
  if (json::Path::Root root("description");
      !fromJSON(*value, description, root))
    return fail(toString(root.getError()));

  Builder builder(context);
  auto features = llvm::to_vector_of<StringRef>(description.features);
  NamedAttrList limits;
  for (const auto &[name, value] : description.limits) {
    if (name.empty())
      return fail("a limit has no name");
    limits.append(name, builder.getI64IntegerAttr(value));
  }

  std::string fault;
  ScopedDiagnosticHandler handler(
      context, [&](Diagnostic &diagnostic) { fault = diagnostic.str(); });
  if (auto attr = plan::TargetAttr::getChecked(
          [&] { return emitError(builder.getUnknownLoc()); }, context,
          StringRef(description.kind), StringRef(description.model),
          builder.getStrArrayAttr(features), limits.getDictionary(context)))
    return attr;
  return fail(fault);
}

#include "smalti/Dialect/Smalti/Transforms/Tuning.h"

#include "smalti/Support/Json.h"

#include "llvm/Support/FormatVariadic.h"

using namespace smalti;
namespace json = llvm::json;

static constexpr int64_t kVersion = 1;

llvm::Expected<Tuning> Tuning::read(StringRef path) {
  auto fail = [&](const Twine &why) {
    return llvm::createStringError("in the tuning file " + path + ": " + why);
  };
  llvm::Expected<json::Value> value = readJson(path);
  if (!value)
    return fail(toString(value.takeError()));

  json::Path::Root root("file");
  json::ObjectMapper object(*value, root);
  int64_t version = 0;
  if (!object || !object.map("version", version))
    return fail(toString(root.getError()));
  if (version != kVersion)
    return fail(llvm::formatv("it is of version {0}, and this Smalti reads {1}",
                              version, kVersion));
  Tuning tuning;
  if (!object.map("devices", tuning.configs))
    return fail(toString(root.getError()));
  return tuning;
}

std::string Tuning::format() const {
  json::Object devices;
  for (const auto &[device, products] : configs) {
    json::Object own;
    for (const auto &[product, config] : products)
      own[product] = config;
    devices[device] = std::move(own);
  }
  return llvm::formatv(
      "{0:2}\n", json::Value(json::Object{{"version", kVersion},
                                          {"devices", std::move(devices)}}));
}

std::string Tuning::describe(ContractionOp op, const ProblemSize &size) {
  SmallVector<int64_t> sizes = {size.m, size.n, size.k};
  if (size.batch != 1)
    sizes.insert(sizes.begin(), size.batch);
  std::string text = formatShape(sizes);
  for (Side side : kSides) {
    Type stored = op.getFactorRegion(side).getArgument(0).getType();
    text += llvm::formatv("{0} {1}", side == Side::Rhs ? "," : "", stored);
    if (stored != op.getFactorType(side))
      text += llvm::formatv(">{0}", op.getFactorType(side));
    if (isTexture(op.getFactorInputs(side)[0]))
      text += " texture";
    if (isWeight(op, side))
      text += " weight";
    else if (isKContiguous(op, side))
      text += " along K";
    if (op.isScaled(side))
      text += llvm::formatv(" in groups of {0}", op.getGroupSize());
  }
  if (isTexture(op))
    text += ", to a texture";
  return text + (op.getHalfSums() ? ", f16 sums" : "");
}

std::string Tuning::find(StringRef device, StringRef product) const {
  auto products = configs.find(device.str());
  if (products == configs.end())
    return "";
  auto config = products->second.find(product.str());
  return config == products->second.end() ? "" : config->second;
}

void Tuning::set(StringRef device, StringRef product, StringRef config) {
  configs[device.str()][product.str()] = config;
}

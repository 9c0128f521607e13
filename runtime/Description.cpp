#include "Description.h"

#include "Text.h"
#include "format/Module_generated.h"
#include "smalti/error.hpp"

#include <vector>

using namespace smalti;
using namespace smalti::runtime;

static std::string join(const std::vector<std::string> &items,
                        const char *separator) {
  std::string joined;
  for (const std::string &item : items)
    joined += (joined.empty() ? "" : separator) + item;
  return joined;
}

std::string Description::toJson() const {
  std::vector<std::string> featureLines, limitLines;
  featureLines.reserve(features.size());
  limitLines.reserve(limits.size());
  for (const std::string &feature : features)
    featureLines.push_back("\n    " + quoteJson(feature));
  for (const auto &[name, value] : limits)
    limitLines.push_back("\n    " + quoteJson(name) + ": " +
                         std::to_string(value));
  return "{\n  \"kind\": " + quoteJson(kind) +
         ",\n  \"model\": " + quoteJson(model) + ",\n  \"features\": [" +
         join(featureLines, ",") + "\n  ],\n  \"limits\": {" +
         join(limitLines, ",") + "\n  }\n}\n";
}

void Description::checkCanRun(const format::Module &module) const {
  if (module.device()->str() != kind)
    throw Error(SMALTI_UNSUPPORTED, "the module was compiled for ",
                module.device()->str(), ", not for ", kind);

  std::vector<std::string> missing;
  for (const flatbuffers::String *feature : *module.features())
    if (!features.contains(feature->str()))
      missing.push_back(feature->str());
  for (const format::Limit *limit : *module.limits()) {
    auto found = limits.find(limit->name()->str());
    if (found == limits.end() || found->second < limit->minimum())
      missing.push_back(limit->name()->str() +
                        " >= " + std::to_string(limit->minimum()));
  }
  if (!missing.empty())
    throw Error(SMALTI_UNSUPPORTED, "the module needs what ", model,
                " lacks: ", join(missing, "; "),
                ". Compile it for this device");
}

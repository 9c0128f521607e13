#ifndef SMALTI_RUNTIME_DESCRIPTION_H
#define SMALTI_RUNTIME_DESCRIPTION_H

#include <cstdint>
#include <map>
#include <set>
#include <string>

namespace smalti::format {
struct Module;
} // namespace smalti::format

namespace smalti::runtime {

/// What a device can do. The compiler reads it as its target, and a module
/// names the part of it that its kernels rely on.
struct Description {
  /// "cpu" or "vulkan".
  std::string kind;
  std::string model;
  std::set<std::string> features;
  std::map<std::string, int64_t> limits;

  std::string toJson() const;
  /// Throws an error naming whatever `module` needs and the device lacks.
  void checkCanRun(const format::Module &module) const;
};

} // namespace smalti::runtime

#endif // SMALTI_RUNTIME_DESCRIPTION_H

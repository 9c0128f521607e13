#ifndef SMALTI_RUNTIME_PROFILE_H
#define SMALTI_RUNTIME_PROFILE_H

#include "Module.h"

namespace smalti::runtime {

/// Where a call's time goes: for each dispatch, as a table, and as a trace.
class Profile {
public:
  /// Runs `launches` on `stream` for about `seconds`.
  Profile(const Module &module, std::string_view function, Stream &stream,
          std::span<const Launch> launches, double seconds);
  Profile(const Profile &) = delete;
  Profile &operator=(const Profile &) = delete;

  std::span<const smalti_dispatch> getDispatches() const { return dispatches; }
  const std::string &getTable() const { return table; }
  const std::string &getTrace() const { return trace; }

private:
  /// The name and explanation of each kernel, to which the dispatches point.
  std::map<uint32_t, std::pair<std::string, std::string>> kernels;
  std::vector<smalti_dispatch> dispatches;
  std::string table, trace;
};

} // namespace smalti::runtime

#endif // SMALTI_RUNTIME_PROFILE_H

// The C API's errors as C++ exceptions.

#ifndef SMALTI_ERROR_HPP
#define SMALTI_ERROR_HPP

#include "smalti/runtime.h"

#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace smalti {

class SMALTI_API Error : public std::runtime_error {
public:
  /// The message is `parts` joined as a stream would print them.
  template <typename... Parts>
  explicit Error(smalti_error_code code, const Parts &...parts)
      : std::runtime_error((std::ostringstream() << ... << parts).str()),
        code(code) {}

  smalti_error_code code;
};

inline Error noSuchFunction(std::string_view name,
                            const std::vector<std::string> &known) {
  std::string list;
  for (const std::string &other : known)
    list += (list.empty() ? "" : ", ") + other;
  return Error(SMALTI_NOT_FOUND, "there is no function named '", name,
               "'; the module has ", known.empty() ? "none" : list);
}

/// Throws the C API's `error`, if there is one.
inline void check(smalti_error *error) {
  if (!error)
    return;
  std::unique_ptr<smalti_error, decltype(&smalti_error_free)> owner(
      error, smalti_error_free);
  throw Error(smalti_error_get_code(error), smalti_error_message(error));
}

} // namespace smalti

#endif // SMALTI_ERROR_HPP

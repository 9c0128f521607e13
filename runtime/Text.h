#ifndef SMALTI_RUNTIME_TEXT_H
#define SMALTI_RUNTIME_TEXT_H

#include <string>
#include <string_view>

namespace smalti::runtime {

/// `text` with U+FFFD for each byte that is not part of a UTF-8 character.
std::string repairUtf8(std::string_view text);

/// A JSON string, whatever bytes `text` holds.
std::string quoteJson(std::string_view text);

} // namespace smalti::runtime

#endif // SMALTI_RUNTIME_TEXT_H

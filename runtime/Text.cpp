#include "Text.h"

#include <flatbuffers/util.h>

using namespace smalti;

std::string runtime::repairUtf8(std::string_view text) {
  // The decoder stops at the null character that ends a string.
  std::string source(text), repaired;
  for (const char *at = source.data(); at < source.data() + source.size();) {
    const char *next = at;
    bool isValid = flatbuffers::FromUTF8(&next) >= 0;
    repaired += isValid ? std::string_view(at, next) : "\uFFFD";
    at = isValid ? next : at + 1;
  }
  return repaired;
}

std::string runtime::quoteJson(std::string_view text) {
  std::string valid = repairUtf8(text), quoted;
  flatbuffers::EscapeString(valid.data(), valid.size(), &quoted,
                            /*allow_non_utf8=*/false, /*natural_utf8=*/false);
  return quoted;
}

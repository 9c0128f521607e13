// The frame of a .smalti file: a header, the FlatBuffer of Module.fbs, and
// constant data, which lies outside the FlatBuffer so that it can pass 2 GiB.

#ifndef SMALTI_RUNTIME_FORMAT_CONTAINER_H
#define SMALTI_RUNTIME_FORMAT_CONTAINER_H

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace smalti::format {

/// The first byte keeps text tools from taking the file for text.
inline constexpr std::string_view kMagic{"\x89SMALTI\n", 8};
inline constexpr uint32_t kVersion = 1;
/// The alignment of the constant data, and of each constant within it.
inline constexpr uint64_t kAlignment = 64;

/// Little-endian, as the FlatBuffer that follows it is.
struct Header {
  std::array<char, kMagic.size()> magic;
  uint64_t version;
  /// XXH3 of everything after this field.
  uint64_t checksum;
  uint64_t fileBytes;
  uint64_t constantsOffset;
};

inline uint64_t computeChecksum(std::string_view file) {
  file.remove_prefix(offsetof(Header, fileBytes));
  return XXH3_64bits(file.data(), file.size());
}

} // namespace smalti::format

#endif // SMALTI_RUNTIME_FORMAT_CONTAINER_H

#ifndef SMALTI_RUNTIME_DISKCACHE_H
#define SMALTI_RUNTIME_DISKCACHE_H

#include "smalti/runtime.h"

#include <filesystem>
#include <optional>
#include <span>
#include <string>

namespace smalti::runtime {

/// Where Smalti keeps what it can make again: $SMALTI_CACHE_DIR, or `smalti` in
/// the user's cache folder. Empty if there is to be no cache.
std::filesystem::path getCacheFolder();

/// A name that stands for `parts`, in that order.
SMALTI_API std::string hash(std::span<const std::string_view> parts);

/// A file in the cache, which any number of processes may read and write at
/// once. One that is damaged reads as absent, and one that cannot be written is
/// made again next time. The compiler keeps its modules in these too.
class SMALTI_API CacheEntry {
public:
  /// `key` is everything on which the contents depend.
  CacheEntry(const char *kind, std::span<const std::string_view> key);

  std::optional<std::string> read() const;
  /// Makes room by removing the entries of this kind that were last read the
  /// longest ago.
  void write(std::string_view contents) const;

private:
  std::filesystem::path path;
};

} // namespace smalti::runtime

#endif // SMALTI_RUNTIME_DISKCACHE_H

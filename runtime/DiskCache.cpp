#include "DiskCache.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <sstream>
#include <vector>

using namespace smalti::runtime;
namespace fs = std::filesystem;

static constexpr uintmax_t kMaxBytesOfAKind = uintmax_t{1} << 30;
static constexpr size_t kHashLength = 32;

std::string smalti::runtime::hash(std::span<const std::string_view> parts) {
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  for (std::string_view part : parts) {
    size_t size = part.size();
    XXH3_128bits_update(&state, &size, sizeof size);
    XXH3_128bits_update(&state, part.data(), size);
  }
  auto [low, high] = XXH3_128bits_digest(&state);
  std::ostringstream text;
  text.fill('0');
  text << std::hex << std::setw(kHashLength / 2) << high
       << std::setw(kHashLength / 2) << low;
  return text.str();
}

/// With the name in it, a file that was renamed counts as damaged too.
static std::string getChecksum(const fs::path &path,
                               std::string_view contents) {
  std::string name = path.filename();
  return hash(std::array<std::string_view, 2>{name, contents});
}

fs::path smalti::runtime::getCacheFolder() {
  if (const char *own = secure_getenv("SMALTI_CACHE_DIR"))
    return own;
  if (const char *all = secure_getenv("XDG_CACHE_HOME"); all && *all == '/')
    return fs::path(all) / "smalti";
  const char *home = secure_getenv("HOME");
  return home && *home == '/' ? fs::path(home) / ".cache/smalti" : fs::path();
}

CacheEntry::CacheEntry(const char *kind,
                       std::span<const std::string_view> key) {
  if (fs::path folder = getCacheFolder(); !folder.empty())
    path = folder / kind / hash(key);
}

std::optional<std::string> CacheEntry::read() const {
  std::ostringstream file;
  file << std::ifstream(path, std::ios::binary).rdbuf();
  std::string_view all = file.view();
  if (all.size() < kHashLength ||
      !all.starts_with(getChecksum(path, all.substr(kHashLength))))
    return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  return std::string(all.substr(kHashLength));
}

static void trim(const fs::path &folder) {
  std::vector<std::tuple<fs::file_time_type, uintmax_t, fs::path>> files;
  std::error_code error, gone;
  for (fs::directory_iterator file(folder, error), end; file != end;
       file.increment(error))
    if (uintmax_t bytes = file->file_size(gone); !gone)
      files.emplace_back(file->last_write_time(gone), bytes, *file);
  std::ranges::sort(files, std::greater());
  uintmax_t kept = 0;
  for (const auto &[time, bytes, path] : files) {
    kept += bytes;
    if (kept > kMaxBytesOfAKind)
      fs::remove(path, gone);
  }
}

void CacheEntry::write(std::string_view contents) const {
  if (path.empty() || contents.size() > kMaxBytesOfAKind / 2)
    return;
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  std::string draft = path.native() + ".XXXXXX";
  int descriptor = mkstemp(draft.data());
  if (descriptor < 0)
    return;
  close(descriptor);
  if (std::ofstream(draft, std::ios::binary)
      << getChecksum(path, contents) << contents << std::flush)
    fs::rename(draft, path, error);
  fs::remove(draft, error);
  // The names are random, so this reads the folder on one write in sixteen.
  if (path.filename().native().starts_with('0') ||
      contents.size() > kMaxBytesOfAKind / 256)
    trim(path.parent_path());
}

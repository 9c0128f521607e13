// Compiled modules, kept in memory and on the disk under a hash of everything
// that went into them.

#include "BuildIdentity.h"
#include "DiskCache.h"
#include "smalti/Driver/Driver.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MemoryBuffer.h"

#include <list>
#include <mutex>

using namespace smalti;

namespace {

/// The files that were used most recently.
class MemoryCache {
public:
  std::optional<std::string> read(const std::string &key) {
    std::scoped_lock lock(mutex);
    auto found = std::ranges::find(entries, key, &Entry::key);
    if (found == entries.end())
      return std::nullopt;
    entries.splice(entries.begin(), entries, found);
    return found->file;
  }

  void write(const std::string &key, const std::string &file) {
    if (file.size() > kMaxBytes / 4)
      return;
    std::scoped_lock lock(mutex);
    entries.push_front({key, file});
    for (bytes += file.size(); bytes > kMaxBytes; entries.pop_back())
      bytes -= entries.back().file.size();
  }

private:
  static constexpr size_t kMaxBytes = size_t{32} << 20;
  struct Entry {
    std::string key, file;
  };

  std::mutex mutex;
  std::list<Entry> entries;
  size_t bytes = 0;
};

} // namespace

/// Nothing if the tuning file cannot be read, which the compiler reports.
static std::optional<std::string> getKey(const Source &source,
                                         const PipelineOptions &options) {
  // Fails to build if an option is added and left out of the key.
  const auto &[target, without, config, tuningPath] = options;
  std::string tuning;
  if (!tuningPath.empty()) {
    auto file = llvm::MemoryBuffer::getFile(tuningPath);
    if (!file)
      return std::nullopt;
    tuning = "file:" + (*file)->getBuffer().str();
  }
  std::vector<std::string_view> parts = {
      getBuildIdentity(), target, source.name, source.contents, config, tuning};
  llvm::append_range(parts, without);
  return runtime::hash(parts);
}

std::string smalti::compileOrRecall(const Source &source,
                                    const PipelineOptions &options) {
  // Never destroyed: other threads may be compiling as the process exits.
  static auto &memory = *new MemoryCache;
  std::optional<std::string> key = getKey(source, options);
  if (!key)
    return compile(source, options);
  if (std::optional<std::string> file = memory.read(*key))
    return std::move(*file);

  runtime::CacheEntry entry("modules", std::array<std::string_view, 1>{*key});
  std::optional<std::string> file = entry.read();
  if (!file) {
    file = compile(source, options);
    // A tuner may have rewritten its file meanwhile.
    if (!options.tuning.empty() && getKey(source, options) != key)
      return std::move(*file);
    entry.write(*file);
  }
  memory.write(*key, *file);
  return std::move(*file);
}

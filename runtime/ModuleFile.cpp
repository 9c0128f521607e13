#include "ModuleFile.h"

#include "HostMemory.h"
#include "format/Container.h"
#include "smalti/error.hpp"

#include <cstdio>
#include <filesystem>

using namespace smalti;
using namespace smalti::runtime;

std::shared_ptr<Module> runtime::loadModuleFile(std::shared_ptr<Device> device,
                                                const char *path) {
  auto refuse = [&](const std::error_code &error) {
    return Error(SMALTI_NOT_FOUND, "cannot read ", path, ": ", error.message());
  };
  std::error_code error;
  size_t bytes = std::filesystem::file_size(path, error);
  if (error)
    throw refuse(error);
  std::unique_ptr<FILE, int (*)(FILE *)> file(fopen(path, "rbe"), fclose);
  auto read = [&](void *into, size_t count) {
    size_t done = file ? fread(into, 1, count, file.get()) : 0;
    if (!file || ferror(file.get()))
      throw refuse({errno, std::generic_category()});
    return done;
  };

  // A file of another kind is refused by its start, however large it is.
  std::string start(std::min(bytes, format::kMagic.size()), '\0');
  start.resize(read(start.data(), start.size()));
  if (start != format::kMagic)
    return std::make_shared<Module>(std::move(device), start);

  // A mapping could change after it was verified, or vanish with a signal.
  HostMemory copy(bytes);
  auto *contents = reinterpret_cast<char *>(copy.get());
  start.copy(contents, start.size());
  bytes = start.size() + read(contents + start.size(), bytes - start.size());
  return std::make_shared<Module>(
      std::move(device), std::string_view(contents, bytes), releasePages);
}

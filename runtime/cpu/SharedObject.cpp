#include "cpu/SharedObject.h"

#include "smalti/error.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdio>
#include <system_error>

using namespace smalti;
using namespace smalti::runtime;

/// A path to `descriptor` that no earlier call gave. The loader takes equal
/// paths for one library, and descriptors are reused as soon as they close; so
/// a serial number is spelled in binary, in steps that lead nowhere.
static std::string getUniquePath(int descriptor) {
  static std::atomic<uint64_t> serial = 1;
  std::string path = "/proc/self/fd/";
  for (uint64_t bits = serial++; bits != 0; bits /= 2)
    path += bits % 2 ? "./" : "/";
  return path + std::to_string(descriptor);
}

SharedObject::SharedObject(std::span<const uint8_t> image)
    : handle(nullptr, dlclose) {
  std::unique_ptr<FILE, int (*)(FILE *)> file(
      fdopen(memfd_create("smalti-kernels", MFD_CLOEXEC), "wb"), fclose);
  if (!file || fwrite(image.data(), image.size(), 1, file.get()) != 1 ||
      fflush(file.get()) != 0)
    throw std::system_error(errno, std::generic_category(),
                            "cannot hold the module's code in memory");
  handle.reset(dlopen(getUniquePath(fileno(file.get())).c_str(), RTLD_NOW));
  if (!handle)
    throw Error(SMALTI_DAMAGED_MODULE,
                "cannot load the module's code: ", dlerror());
}

void *SharedObject::lookup(const char *symbol) const {
  void *address = dlsym(handle.get(), symbol);
  if (!address)
    throw Error(SMALTI_DAMAGED_MODULE, "the module's code has no kernel '",
                symbol, "'");
  return address;
}

#ifndef SMALTI_RUNTIME_CPU_SHAREDOBJECT_H
#define SMALTI_RUNTIME_CPU_SHAREDOBJECT_H

#include <cstdint>
#include <memory>
#include <span>

namespace smalti::runtime {

/// An ELF shared object, loaded from memory.
class SharedObject {
public:
  explicit SharedObject(std::span<const uint8_t> image);

  /// Throws if there is no such symbol.
  void *lookup(const char *symbol) const;

private:
  std::unique_ptr<void, int (*)(void *)> handle;
};

} // namespace smalti::runtime

#endif // SMALTI_RUNTIME_CPU_SHAREDOBJECT_H

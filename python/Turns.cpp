#include "Turns.h"

#include <pthread.h>

#include <algorithm>
#include <set>

using namespace smalti::python;

namespace {
struct Registry {
  std::mutex mutex;
  std::set<Turns *> all;
};
} // namespace

/// Never destroyed, since functions can outlive static objects.
static Registry &getRegistry() {
  static auto *registry = new Registry;
  return *registry;
}

static void lockAll() {
  getRegistry().mutex.lock();
  std::ranges::for_each(getRegistry().all, &Turns::lock);
}

static void unlockAll() {
  std::ranges::for_each(getRegistry().all, &Turns::unlock);
  getRegistry().mutex.unlock();
}

Turns::Turns() {
  std::scoped_lock lock(getRegistry().mutex);
  [[maybe_unused]] static const int registered =
      pthread_atfork(lockAll, unlockAll, unlockAll);
  getRegistry().all.insert(this);
}

Turns::~Turns() {
  std::scoped_lock lock(getRegistry().mutex);
  getRegistry().all.erase(this);
}

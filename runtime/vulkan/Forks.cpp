#include "vulkan/Forks.h"

#include <pthread.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

/// A driver's own exit handlers, run in a child process, can crash it and tear
/// down the parent's device. So the child skips the handlers that it inherited.
static void exitAtOnce(int status, void * /*unused*/) {
  std::fflush(nullptr);
  std::_Exit(status);
}

uint64_t smalti::runtime::vulkan::countForks() {
  static std::atomic<uint64_t> forks = 0;
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] {
        ++forks;
        on_exit(exitAtOnce, nullptr);
      });
  return forks;
}

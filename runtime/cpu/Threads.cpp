// The pool is GNU OpenMP's, which PyTorch and oneDNN use too, so that a process
// has one set of spinning workers. It is called by its documented ABI because
// Clang's pragmas target another OpenMP library.

#include "cpu/Threads.h"

#include <pthread.h>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void GOMP_parallel(void (*body)(void *), void *context, unsigned threads,
                   unsigned flags);
int omp_get_max_threads();
int omp_get_thread_num();
int omp_pause_resource_all(int kind);
}
// NOLINTEND(readability-identifier-naming)

uint32_t smalti::runtime::countThreads() { return omp_get_max_threads(); }

uint32_t smalti::runtime::getThreadNumber() { return omp_get_thread_num(); }

void smalti::runtime::runOnThreads(uint32_t threads, void (*body)(void *),
                                   void *context) {
  // A child process would wait forever for workers that fork() left behind,
  // so they are retired first. They start again when next needed.
  constexpr int kPauseSoft = 1;
  [[maybe_unused]] static const int registered = pthread_atfork(
      [] { omp_pause_resource_all(kPauseSoft); }, nullptr, nullptr);
  GOMP_parallel(body, context, threads, /*flags=*/0);
}

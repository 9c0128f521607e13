// The pool is GNU OpenMP's, which PyTorch and oneDNN use too, so that a process
// has one set of spinning workers. It is called by its documented ABI because
// Clang's pragmas target another OpenMP library.

#include "cpu/Threads.h"

#include "smalti/error.hpp"

#include <pthread.h>

#include <system_error>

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

/// The largest team that the calling thread has led. Each has its own workers.
static thread_local uint32_t largestTeam = 1;

/// OpenMP ends the process if it cannot start a worker, so as many threads are
/// tried first. Each holds its stack until it is joined. Unlike a std::thread,
/// it frees nothing, for which glibc would reserve it a heap.
static void checkThreadsCanStart(uint32_t count) {
  std::vector<pthread_t> trials(count);
  int error = 0;
  size_t started = 0;
  while (started < count &&
         (error = pthread_create(
              &trials[started], nullptr, [](void *none) { return none; },
              nullptr)) == 0)
    ++started;
  for (size_t i = 0; i < started; ++i)
    pthread_join(trials[i], nullptr);
  if (error != 0)
    throw smalti::Error(SMALTI_OUT_OF_MEMORY,
                        "cannot start the CPU's threads (",
                        std::generic_category().message(error),
                        "); free some memory, or ask for fewer");
}

/// A child process would wait forever for workers that fork() left behind, so
/// they are retired first. They start again when next needed.
static void retireWorkers() {
  constexpr int kPauseSoft = 1;
  omp_pause_resource_all(kPauseSoft);
  largestTeam = 1;
}

void smalti::runtime::runOnThreads(uint32_t threads, void (*body)(void *),
                                   void *context) {
  [[maybe_unused]] static const int registered =
      pthread_atfork(retireWorkers, nullptr, nullptr);
  if (threads > largestTeam) {
    checkThreadsCanStart(threads - largestTeam);
    largestTeam = threads;
  }
  GOMP_parallel(body, context, threads, /*flags=*/0);
}

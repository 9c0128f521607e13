#ifndef SMALTI_RUNTIME_CPU_THREADS_H
#define SMALTI_RUNTIME_CPU_THREADS_H

#include <cstdint>

namespace smalti::runtime {

/// How many threads the process may keep busy.
uint32_t countThreads();

/// Calls `body(context)` once on each of up to `threads` threads, the caller's
/// among them, and waits for all. Throws if they cannot be started.
void runOnThreads(uint32_t threads, void (*body)(void *), void *context);

/// From 0, within a `body`.
uint32_t getThreadNumber();

} // namespace smalti::runtime

#endif // SMALTI_RUNTIME_CPU_THREADS_H

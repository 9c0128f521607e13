#ifndef SMALTI_TEST_FUZZ_FUZZER_H
#define SMALTI_TEST_FUZZ_FUZZER_H

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

/// Each fuzzer defines this. It may refuse `input`, but not crash on it.
void fuzz(std::string_view input);

/// Stops the fuzzer, which then saves its input.
inline void require(bool condition, const char *promise) {
  if (condition)
    return;
  std::fprintf(stderr, "expected that %s\n", promise);
  std::abort();
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::used]] inline int LLVMFuzzerTestOneInput(const char *data,
                                                           size_t size) {
  fuzz({data, size});
  return 0;
}

#endif // SMALTI_TEST_FUZZ_FUZZER_H

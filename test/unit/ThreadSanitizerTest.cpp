// GNU OpenMP waits on futexes, which TSan cannot see. This tells it of a
// parallel region's fork and join and of nothing else, so a race within one
// still shows.

#include "cpu/Threads.h"

#include <gtest/gtest.h>
#include <sanitizer/tsan_interface.h>

#include <array>

using namespace smalti::runtime;

namespace {
struct Region {
  void (*body)(void *);
  void *context;
  char fork = 0, join = 0;

  static void work(void *self) {
    auto &region = *static_cast<Region *>(self);
    __tsan_acquire(&region.fork);
    region.body(region.context);
    __tsan_release(&region.join);
  }
};
} // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
void __real_GOMP_parallel(void (*body)(void *), void *context, unsigned threads,
                          unsigned flags);

void __wrap_GOMP_parallel(void (*body)(void *), void *context, unsigned threads,
                          unsigned flags) {
  Region region{body, context};
  __tsan_release(&region.fork);
  __real_GOMP_parallel(Region::work, &region, threads, flags);
  __tsan_acquire(&region.join);
}

/// The Vulkan driver's threads use futexes too, and its code is not ours.
const char *__tsan_default_options() {
  return "halt_on_error=1:ignore_noninstrumented_modules=1";
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

using Counts = std::array<int64_t, 2>;

TEST(Sanitizer, SeesTheForkAndTheJoin) {
  Counts counts = {1, 2};
  for (int repeat = 0; repeat < 3; ++repeat) {
    runOnThreads(
        2,
        [](void *all) { (*static_cast<Counts *>(all))[getThreadNumber()]++; },
        &counts);
    std::swap(counts[0], counts[1]);
  }
  EXPECT_EQ(counts, Counts({5, 4}));
}

TEST(SanitizerDeathTest, ReportsARaceWithinARegion) {
  auto race = [] {
    for (int64_t repeat = 0, count = 0; repeat < 100; ++repeat)
      runOnThreads(
          2, [](void *shared) { ++*static_cast<int64_t *>(shared); }, &count);
  };
  EXPECT_DEATH(race(), "ThreadSanitizer: data race");
}

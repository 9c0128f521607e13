#include "Arena.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

using namespace smalti::runtime;

TEST(Arena, NoTemporariesNeedNoBytes) { EXPECT_EQ(placeInArena({}), 0U); }

TEST(Arena, SeparateLifetimesShareMemory) {
  std::vector<Temporary> temporaries = {{0, 1, 1000}, {2, 3, 4000}, {4, 4, 10}};
  EXPECT_EQ(placeInArena(temporaries), 4000U);
}

TEST(Arena, AChainNeedsTwoBuffers) {
  std::vector<Temporary> temporaries = {
      {0, 1, 1024}, {1, 2, 1024}, {2, 3, 1024}, {3, 4, 1024}};
  EXPECT_EQ(placeInArena(temporaries), 2048U);
}

TEST(Arena, SmallBuffersFillTheGapThatALargeOneLeaves) {
  std::vector<Temporary> temporaries = {
      {0, 0, 4096}, {0, 1, 2048}, {1, 1, 1024}, {1, 1, 1024}};
  EXPECT_EQ(placeInArena(temporaries), 4096U + 2048U);
}

TEST(Arena, LiveBuffersAreAlignedAndNeverOverlap) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 500; ++trial) {
    SCOPED_TRACE(trial);
    std::vector<Temporary> temporaries(1 + (random() % 12));
    for (Temporary &temporary : temporaries) {
      temporary.first = random() % 8;
      temporary.last = temporary.first + (random() % 4);
      temporary.bytes = random() % 8 == 0 ? 0 : random() % 3000;
    }
    size_t total = placeInArena(temporaries);
    for (const Temporary &a : temporaries) {
      ASSERT_EQ(a.offset % 64, 0U);
      ASSERT_LE(a.offset + a.bytes, total);
      for (const Temporary &b : temporaries) {
        bool liveTogether = a.first <= b.last && b.first <= a.last;
        bool overlap = std::max(a.offset, b.offset) <
                       std::min(a.offset + a.bytes, b.offset + b.bytes);
        ASSERT_FALSE(&a != &b && liveTogether && overlap);
      }
    }
  }
}

#include "vulkan/Submissions.h"

#include <gtest/gtest.h>

using namespace smalti::runtime;
using namespace smalti::runtime::vulkan;

static Description makeGpu(int64_t cores = 0) {
  Description gpu;
  if (cores != 0)
    gpu.limits["cores"] = cores;
  return gpu;
}

static Launch makeLaunch(uint64_t tasks, double operations,
                         uint64_t bytes = 0) {
  return {0, tasks, {}, {}, bytes, operations};
}

TEST(Submissions, ABatchOfASmallEncoderIsOneOnAnyGpu) {
  // 22M parameters at 32 x 128 tokens: 92 GOP, and about 3 GB of operands.
  std::vector launches(100, makeLaunch(1000, 0.92e9, 30'000'000));
  for (int64_t cores : {0, 1, 132})
    EXPECT_EQ(divideWork(makeGpu(cores), launches, 1).size(), 1U);
}

TEST(Submissions, MoreCoresTakeMore) {
  std::vector launches = {makeLaunch(4096, 2e12)};
  EXPECT_EQ(divideWork(makeGpu(132), launches, 1).size(), 1U);
  EXPECT_EQ(divideWork(makeGpu(4), launches, 1).size(), 8U);
}

TEST(Submissions, NoWorkIsStillOneForTheCopies) {
  EXPECT_EQ(divideWork(makeGpu(), {}, 1).size(), 1U);
}

TEST(Submissions, EveryTaskRunsOnceInOrderAndNoneIsTooLong) {
  constexpr double kBound = 2.8e11;
  constexpr uint32_t kRepeats = 3;
  std::vector launches = {makeLaunch(7, 2e11), makeLaunch(100'003, 1e13),
                          makeLaunch(5, 1e11), makeLaunch(3, 1e14),
                          makeLaunch(9, 0)};
  size_t turn = 0;
  uint64_t nextTask = 0;
  for (const Submission &pieces : divideWork(makeGpu(), launches, kRepeats)) {
    double work = 0;
    uint64_t tasks = 0;
    for (const Piece &piece : pieces) {
      ASSERT_EQ(piece.launch, turn % launches.size());
      ASSERT_EQ(piece.firstTask, nextTask);
      const Launch &launch = launches[piece.launch];
      uint64_t count = piece.endTask - piece.firstTask;
      EXPECT_TRUE(launch.operations > kBound || count == launch.tasks);
      work += launch.operations * double(count) / double(launch.tasks);
      tasks += count;
      turn += piece.endTask == launch.tasks;
      nextTask = piece.endTask == launch.tasks ? 0 : piece.endTask;
    }
    // A workgroup cannot be divided.
    EXPECT_TRUE(tasks == 1 || (tasks > 1 && work <= kBound)) << work;
  }
  EXPECT_EQ(turn, launches.size() * kRepeats);
}

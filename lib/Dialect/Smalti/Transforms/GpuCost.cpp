// Estimates of a GPU product's time, on cores like those of current discrete
// GPUs.

#include "GpuTiling.h"

using namespace smalti;

/// What one core has, and does in a cycle.
static constexpr double kRegisters = 65536, kSchedulers = 4;
/// For one invocation.
static constexpr double kMaxRegisters = 255;
static constexpr double kSharedBytesPerCycle = 128, kCacheBytesPerCycle = 32;

namespace {
struct Estimate {
  Estimate(const GpuProblem &problem, const Tiling &tiling)
      : problem(problem), tiling(tiling), m(real(tiling.tile[0])),
        n(real(tiling.tile[1])), k(real(tiling.tile[2])),
        subM(real(tiling.subtile[0])), subN(real(tiling.subtile[1])),
        workers(real(tiling.countWorkers())),
        invocations(workers * real(problem.workerSize)),
        steps(std::ceil(real(problem.size.k) / k)),
        tasksPerCore(std::ceil(
            real(problem.size.batch) * std::ceil(real(problem.size.m) / m) *
            std::ceil(real(problem.size.n) / n) / real(problem.cores))) {}

  static double real(int64_t value) { return static_cast<double>(value); }
  double getBytes(size_t side) const {
    return real(problem.operands[side].storedBits) / 8;
  }
  /// The workgroups that a core holds at once.
  double countResident(double registers, double sharedBytes) const {
    if (registers > kMaxRegisters)
      return 0;
    return std::floor(std::min(
        {kRegisters / (registers * invocations), 100000 / sharedBytes, 16.0}));
  }

  double forStaged() const;
  double forDirect() const;

  const GpuProblem &problem;
  const Tiling &tiling;
  double m, n, k, subM, subN, workers, invocations, steps, tasksPerCore;
};
} // namespace

double Estimate::forStaged() const {
  constexpr double kStepLatency = 600, kBarrierCycles = 60;
  double bytes = problem.staged.getIntOrFloatBitWidth() / 8.0;

  // One step along K, for one workgroup. Invocations that read the same row of
  // a register tile share the read.
  double fetched = ((m * getBytes(0)) + (n * getBytes(1))) * k;
  double written = (m + n) * k * bytes;
  double read = (m / subM) * (n / subN) * (subM + subN) * k * bytes /
                (problem.usesMatrices() ? 1 : 4);
  double multiplyAdds = problem.usesMatrices() ? 2048 / bytes : 128;
  double busy = kBarrierCycles + (m * n * k / multiplyAdds) +
                (0.5 * (written + read) / kSharedBytesPerCycle) +
                (0.5 * fetched / kCacheBytesPerCycle);
  // Too few invocations leave some of the core's schedulers idle.
  double alone = (busy * std::max(1.0, 128 / invocations)) + kStepLatency;

  double resident = countResident((subM * subN / real(problem.workerSize)) +
                                      (fetched / 4 / invocations) + 79,
                                  std::min(1.25 * written, 100000.0));
  return (steps + 1) * std::max(tasksPerCore * busy,
                                std::ceil(tasksPerCore / resident) * alone);
}

/// Limits that hold at once are combined as the sides of a right triangle,
/// since they overlap only in part. The constants are fitted to some 500 timed
/// kernels.
double Estimate::forDirect() const {
  constexpr double kMultiplyAddsPerScheduler = 277, kDecodedPerCycle = 13,
                   kLoadedPerCycle = 16, kFetchedBytesPerCycle = 90;
  constexpr double kMemoryLatency = 600, kCacheLatency = 300;
  auto [lhs, rhs] = problem.getRings(tiling);
  int64_t trip = tiling.tile[2] / tiling.splits;
  double depth = real(trip), splits = real(tiling.splits),
         rows = real(problem.size.m);

  // One trip of one subgroup, and then of all the workgroup's.
  double working =
      std::hypot(subM * subN * depth / kMultiplyAddsPerScheduler,
                 (getBytes(1) < 2 ? subN * depth / kDecodedPerCycle : 0) +
                     ((subM + subN) * depth / kLoadedPerCycle));
  double alone = std::hypot(
      working,
      depth * std::max((rows > 4 * m ? kCacheLatency : kMemoryLatency) /
                           real(rhs.slotDepth * rhs.countAhead()),
                       kCacheLatency / real(lhs.slotDepth * lhs.countAhead())));
  double read = ((std::min(subM, rows) * getBytes(0) *
                  (rows > kMaxUnpackedRows ? 1 : 2)) +
                 (subN * getBytes(1))) *
                depth / (3 * kSharedBytesPerCycle);
  double fetched = ((std::min(m, rows) * getBytes(0)) + (n * getBytes(1))) * k /
                   kFetchedBytesPerCycle;
  double busy =
      std::hypot(workers * working / kSchedulers, workers * read, fetched) *
      (rhs.slotDepth < problem.operands[1].chunkDepth ? 1.3 : 1);

  // A driver copies most of what is carried from trip to trip.
  double registers = real(problem.countRegisters(tiling)) + 15;
  for (auto [side, ring] : llvm::enumerate(std::array{lhs, rhs}))
    registers +=
        0.73 *
        real(problem.countRegisters(tiling, side, ring) * ring.countAhead()) /
        real(ring.countAhead() + 1);
  double allowed = std::min(kMaxRegisters, kRegisters / invocations);
  double resident = countResident(std::min(registers, allowed), 1);

  // What is left of K after whole trips is read with no prefetch.
  double trips = std::ceil(real(problem.size.k / trip) / splits);
  double ends =
      (kMemoryLatency * (1 + (2 * std::ceil(real(problem.size.k % trip) /
                                            real(problem.unit[2]) / splits)))) +
      (splits == 1 ? 0 : 4.7 * subM * subN);
  return std::hypot(tasksPerCore * trips * busy,
                    std::ceil(tasksPerCore / resident) *
                        ((trips * alone) + ends)) *
         (1 + (depth / 3200) + (resident == 1 && tasksPerCore > 1 ? 0.09 : 0)) *
         std::max(1.0, (2 * registers / allowed) - 1);
}

double GpuProblem::estimateCycles(const Tiling &tiling) const {
  auto estimate = [&](const GpuProblem &problem) {
    return family == KernelFamily::DirectMatrix
               ? Estimate(problem, tiling).forDirect()
               : Estimate(problem, tiling).forStaged();
  };
  if (!guessesColumns)
    return estimate(*this);
  GpuProblem wider = *this;
  wider.size.n *= 4;
  return std::sqrt(estimate(*this) * estimate(wider));
}

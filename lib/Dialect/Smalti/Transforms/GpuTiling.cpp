#include "GpuTiling.h"

#include "llvm/Support/FormatVariadic.h"

using namespace smalti;

static constexpr int64_t kRowPaddingBytes = 16;
static constexpr int64_t kSumBytes = 4;
/// More than this many sums in one invocation spill on every known GPU.
static constexpr int64_t kMaxSumsPerInvocation = 256;

StagedTile::StagedTile(Type element, int64_t extent, int64_t depth,
                       bool kContiguous)
    : element(element), kContiguous(kContiguous),
      rows(kContiguous ? extent : depth), columns(kContiguous ? depth : extent),
      rowStride(columns +
                (8 * kRowPaddingBytes / element.getIntOrFloatBitWidth())) {}

int64_t StagedTile::getBytes() const {
  return rows * rowStride * element.getIntOrFloatBitWidth() / 8;
}

Type smalti::getStagedType(ContractionOp op, KernelFamily family) {
  return family == KernelFamily::CooperativeMatrix ? op.getFactorType(Side::Lhs)
                                                   : op.getSumType();
}

Type smalti::getMatrixSumType(ContractionOp op, plan::TargetAttr target,
                              ArrayRef<int64_t> shape) {
  Type factor = op.getFactorType(Side::Lhs);
  return op.getHalfSums() && llvm::is_contained(
                                 target.getMatrixShapes(factor, factor), shape)
             ? factor
             : op.getPartialType();
}

int64_t smalti::getWorkgroupSize(ConfigAttr config, plan::TargetAttr target) {
  ArrayRef<int64_t> tile = config.getTile(), subtile = config.getSubtile();
  return Tiling{{tile[0], tile[1], tile[2]},
                {subtile[0], subtile[1]},
                config.countSplits()}
             .countWorkers() *
         (config.getFamily() == KernelFamily::CooperativeMatrix
              ? target.getSubgroupSize()
              : 1);
}

GpuProblem::GpuProblem(ContractionOp op, const ProblemSize &size,
                       plan::TargetAttr target, KernelFamily family,
                       ArrayRef<int64_t> instruction)
    : size(size), family(family), unit{1, 1, 1}, operands{},
      staged(getStagedType(op, family)), scalesIntegers(op.scalesIntegers()),
      workerSize(usesMatrices() ? target.getSubgroupSize() : 1),
      maxInvocations(target.getLimit("workgroup-size")),
      maxSharedBytes(target.getLimit("shared-bytes")),
      cores(target.getLimit("cores")) {
  if (usesMatrices())
    llvm::copy(instruction, unit.begin());
  else if (family == KernelFamily::RegisterTile)
    unit = {1, getImage(op.getType()) ? kTexelElements : 1, 4};
  for (auto [side, operand] : llvm::zip_equal(kSides, operands))
    operand = {getStoredBits(op, side), isKContiguous(op, side),
               isWeight(op, side), op.isScaled(side)};
}

int64_t GpuProblem::getSharedBytes(const Tiling &tiling) const {
  int64_t sums = tiling.countWorkers() * tiling.subtile[1] * kSumBytes;
  if (family == KernelFamily::MatrixVector)
    return sums * tiling.subtile[0];
  int64_t bytes = 0, depth = tiling.tile[2];
  for (auto [extent, operand] : llvm::zip(tiling.tile, operands)) {
    // Packing may yet turn an operand to run along K, so this allows for both.
    bytes += std::max(
        StagedTile(staged, extent, depth, true).getBytes(),
        StagedTile(staged, extent, depth, operand.kContiguous).getBytes());
    if (usesMatrices() && scalesIntegers && operand.isScaled)
      bytes +=
          llvm::divideCeilSigned(depth, kIntegerGroupUnit) * extent * kSumBytes;
  }
  return usesMatrices() ? std::max(bytes, sums * unit[0]) : bytes;
}

std::string GpuProblem::findFault(const Tiling &tiling) const {
  const auto &[tile, subtile, splits] = tiling;
  if (!llvm::all_of(
          llvm::concat<const int64_t>(tile, subtile, ArrayRef(splits)),
          [](int64_t size) { return llvm::has_single_bit<uint64_t>(size); }))
    return "tiles and splits must be powers of two";
  if (tile[0] < subtile[0] || tile[1] < subtile[1])
    return "the tile must be a multiple of the subtile";
  if (subtile[0] < unit[0] || subtile[1] < unit[1] ||
      tile[2] < unit[2] * splits)
    return llvm::formatv("tiles must be multiples of [{0}, {1}, {2}]", unit[0],
                         unit[1], unit[2] * splits);
  if (family == KernelFamily::RegisterTile && splits != 1)
    return "a register tile has no splits";
  if (family == KernelFamily::MatrixVector &&
      (tile[0] != subtile[0] || tile[1] < kTexelElements ||
       tile[2] > splits * kIntegerGroupUnit))
    return llvm::formatv("a matrix-vector tile has the subtile's rows, {0} or "
                         "more columns, and at most {1} of K for each split",
                         kTexelElements, kIntegerGroupUnit);

  int64_t invocations = tiling.countWorkers() * workerSize;
  if (invocations > maxInvocations)
    return llvm::formatv("it takes {0} invocations, and the device allows {1}",
                         invocations, maxInvocations);
  if (subtile[0] * subtile[1] > kMaxSumsPerInvocation * workerSize)
    return llvm::formatv("an invocation can hold at most {0} sums",
                         kMaxSumsPerInvocation);
  if (int64_t bytes = getSharedBytes(tiling); bytes > maxSharedBytes)
    return llvm::formatv(
        "it takes {0} bytes of shared memory, and the device has {1}", bytes,
        maxSharedBytes);
  return "";
}

/// On a core like those of current discrete GPUs.
double GpuProblem::estimateCycles(const Tiling &tiling) const {
  constexpr double kSharedBytesPerCycle = 128, kGlobalBytesPerCycle = 32;
  constexpr double kStepLatency = 600, kRegisters = 65536;
  auto m = static_cast<double>(tiling.tile[0]),
       n = static_cast<double>(tiling.tile[1]),
       k = static_cast<double>(tiling.tile[2]),
       subM = static_cast<double>(tiling.subtile[0]),
       subN = static_cast<double>(tiling.subtile[1]);
  double bytes = staged.getIntOrFloatBitWidth() / 8.0;
  auto invocations = static_cast<double>(tiling.countWorkers() * workerSize);

  // One step along K, for one workgroup. Invocations that read the same row of
  // a register tile share the read.
  double fetched = ((m * static_cast<double>(operands[0].storedBits)) +
                    (n * static_cast<double>(operands[1].storedBits))) *
                   k / 8;
  double written = (m + n) * k * bytes;
  double read = (m / subM) * (n / subN) * (subM + subN) * k * bytes /
                (usesMatrices() ? 1 : 4);
  double multiplyAdds = usesMatrices() ? 2048 / bytes : 128;
  double busy = (m * n * k / multiplyAdds) +
                (0.5 * (written + read) / kSharedBytesPerCycle) +
                (0.5 * fetched / kGlobalBytesPerCycle);
  // Too few invocations leave some of the core's schedulers idle.
  double alone = (busy * std::max(1.0, 128 / invocations)) + kStepLatency;

  double registers = (subM * subN / static_cast<double>(workerSize)) +
                     (fetched / 4 / invocations) + 64;
  if (registers > 240 || registers * invocations > kRegisters)
    return INFINITY;
  double resident =
      std::clamp(std::floor(std::min(kRegisters / (registers * invocations),
                                     100000 / (1.25 * written))),
                 1.0, 16.0);
  double tasks = static_cast<double>(size.batch) *
                 std::ceil(static_cast<double>(size.m) / m) *
                 std::ceil(static_cast<double>(size.n) / n);
  double perCore = std::ceil(tasks / static_cast<double>(cores));
  double steps = std::ceil(static_cast<double>(size.k) / k) + 1;
  return steps *
         std::max(perCore * busy, std::ceil(perCore / resident) * alone);
}

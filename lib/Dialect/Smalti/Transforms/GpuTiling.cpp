#include "GpuTiling.h"

#include "smalti/Dialect/Smalti/Transforms/FragmentOrder.h"

#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace smalti;

static constexpr int64_t kRowPaddingBytes = 16;
static constexpr int64_t kSumBytes = 4;
/// More than this many sums in one invocation spill on every known GPU.
static constexpr int64_t kMaxSumsPerInvocation = 256;
static constexpr int64_t kMaxTripFragments = 32;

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

Tiling Tiling::of(ConfigAttr config) {
  ArrayRef<int64_t> tile = config.getTile(), subtile = config.getSubtile();
  return {{tile[0], tile[1], tile[2]},
          {subtile[0], subtile[1]},
          config.countSplits()};
}

int64_t smalti::getWorkgroupSize(ConfigAttr config, plan::TargetAttr target) {
  return Tiling::of(config).countWorkers() *
         (config.usesMatrices() ? target.getSubgroupSize() : 1);
}

GpuProblem::GpuProblem(ContractionOp op, const ProblemSize &size,
                       plan::TargetAttr target, KernelFamily family,
                       ArrayRef<int64_t> instruction)
    : size(size), family(family), unit{1, 1, 1}, operands{},
      staged(getStagedType(op, family)), scalesIntegers(op.scalesIntegers()),
      guessesColumns(ShapedType::isDynamic(op.getStaticSizes()[op.getDimN()])),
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
  if (family != KernelFamily::DirectMatrix)
    return;
  for (auto [side, operand] : llvm::zip_equal(kSides, operands)) {
    if (side == Side::Rhs || size.m > kMaxUnpackedRows)
      operand.storedBits = std::min<int64_t>(
          operand.storedBits, op.getFactorType(side).getIntOrFloatBitWidth());
    operand.chunkDepth = FragmentOrder::get(op, side, target, instruction)
                             ->getChunkDepth(operand.storedBits);
  }
}

int64_t GpuProblem::getSharedBytes(const Tiling &tiling) const {
  int64_t sums = tiling.countWorkers() * tiling.subtile[1] * kSumBytes;
  if (family == KernelFamily::MatrixVector)
    return sums * tiling.subtile[0];
  if (family == KernelFamily::DirectMatrix)
    return sums * unit[0];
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
  // A direct kernel's trip may be any number of fragments, up to a limit.
  bool isDirect = family == KernelFamily::DirectMatrix;
  if (isDirect && tile[2] > kMaxTripFragments * unit[2] * splits)
    return llvm::formatv("a split can take at most {0} of K at a time",
                         kMaxTripFragments * unit[2]);
  if (!llvm::all_of(
          std::array{tile[0], tile[1], isDirect ? 1 : tile[2], subtile[0],
                     subtile[1], splits},
          [](int64_t size) { return llvm::has_single_bit<uint64_t>(size); }))
    return "tiles and splits must be powers of two";
  if (tile[0] < subtile[0] || tile[1] < subtile[1])
    return "the tile must be a multiple of the subtile";
  if (subtile[0] < unit[0] || subtile[1] < unit[1] ||
      tile[2] % (unit[2] * splits) != 0)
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

int64_t GpuProblem::countRegisters(const Tiling &tiling, size_t side,
                                   Ring ring) const {
  const Operand &operand = operands[side];
  return tiling.subtile[side] * ring.slotDepth * (ring.countAhead() + 1) *
         (operand.storedBits + (operand.isScaled ? 2 : 0)) / 32 / workerSize;
}

int64_t GpuProblem::countRegisters(const Tiling &tiling) const {
  std::array<Ring, 2> rings = getRings(tiling);
  return (tiling.subtile[0] * tiling.subtile[1] / workerSize) +
         countRegisters(tiling, 0, rings[0]) +
         countRegisters(tiling, 1, rings[1]);
}

/// The rhs is read a whole trip ahead. The lhs comes from the cache, and makes
/// do with the registers that are left.
std::array<Ring, 2> GpuProblem::getRings(const Tiling &tiling) const {
  constexpr int64_t kMaxLhsDepth = 64, kMaxRegisters = 224;
  int64_t depth = tiling.tile[2] / tiling.splits;
  std::array<Ring, 2> rings{};
  for (auto [ring, operand] : llvm::zip_equal(rings, operands)) {
    ring.slotDepth = std::gcd(depth, operand.chunkDepth);
    ring.slots = depth / ring.slotDepth;
  }
  int64_t left = kMaxRegisters - countRegisters(tiling, 1, rings[1]) -
                 (tiling.subtile[0] * tiling.subtile[1] / workerSize);
  for (Ring &lhs = rings[0];
       lhs.slots > 2 && (depth % (lhs.slots * lhs.slotDepth) != 0 ||
                         lhs.slots * lhs.slotDepth > kMaxLhsDepth ||
                         countRegisters(tiling, 0, lhs) > left);)
    --lhs.slots;
  return rings;
}

std::array<Ring, 2> smalti::getRings(ContractionOp op, ConfigAttr config,
                                     plan::TargetAttr target) {
  return GpuProblem(op, ProblemSize(op), target, KernelFamily::DirectMatrix,
                    config.getInstruction())
      .getRings(Tiling::of(config));
}

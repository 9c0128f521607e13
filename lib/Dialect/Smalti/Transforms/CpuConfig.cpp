// Picks a ukernel, and blocks the loops around it to fit the caches.

#include "smalti/Dialect/Smalti/Transforms/Config.h"
#include "smalti/Target/Ukernels.h"

#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace smalti;
using llvm::divideCeilSigned;

/// A task of fewer multiply-adds is not worth waking a thread for.
static constexpr int64_t kMinTaskWork = 1 << 18;
/// Spare tasks let threads that run slower or start later still end together.
static constexpr int64_t kTasksPerCore = 4;
/// A run-time size this small still has to give every core a task.
static constexpr int64_t kModestSize = 128;
static constexpr int64_t kMaxTileSums = 1 << 24;

/// Decoding in registers is done again for every few rows, and needs a packed
/// rhs.
static Ukernel chooseUkernel(ContractionOp op, ArrayRef<Ukernel> ukernels,
                             int64_t m) {
  for (const Ukernel &ukernel : ukernels)
    if (ukernel.decodes() && isWeight(op, Side::Rhs) &&
        m <= (ukernel.lhs.isInteger() ? 64 : 32))
      return ukernel;
  return *llvm::find_if_not(ukernels, std::mem_fn(&Ukernel::decodes));
}

/// The size of the fewest equal blocks, of whole units, that cover `size` and
/// stay within `limit`.
static int64_t splitEvenly(int64_t size, int64_t limit, int64_t unit) {
  int64_t units = divideCeilSigned(size, unit);
  int64_t blocks = divideCeilSigned(units, std::max<int64_t>(limit / unit, 1));
  return divideCeilSigned(units, blocks) * unit;
}

/// A block of the lhs stays in L2 while the rhs passes through.
static SmallVector<int64_t> chooseTile(ContractionOp op,
                                       const ProblemSize &size,
                                       const Ukernel &ukernel,
                                       plan::TargetAttr target) {
  constexpr int64_t kManyRows = 120, kMaxDepth = 16384, kDepthUnit = 64;
  auto [m0, n0, k0] = ukernel.tile;
  int64_t elements = std::min<int64_t>(target.getLimit("l2-bytes"), 4 << 20) /
                     2 / (ukernel.lhs.getIntOrFloatBitWidth() / 8);
  // A length with many divisors can be cut into chunks of any size.
  int64_t k = splitEvenly(
      size.k, std::min(elements / std::min(size.m, kManyRows), kMaxDepth),
      size.k > 16 * kDepthUnit ? 8 * kDepthUnit : kDepthUnit);
  // Rows that lie together are copied together.
  if (!isKContiguous(op, Side::Lhs) && size.m > 4 * m0)
    m0 = std::lcm(m0, 16);
  // A task that decodes the rhs itself should do so for as many rows as it can.
  bool decodes = isCompressed(op, Side::Rhs) && !ukernel.decodes();
  int64_t m = splitEvenly(
      size.m, std::min<int64_t>((decodes ? 4 : 1) * elements / k * 5 / 4, 576),
      m0);
  int64_t n =
      splitEvenly(size.n, k < size.k && m > kManyRows / 2 ? 512 : 4096, n0);

  int64_t cores = target.getLimit("cores");
  auto getLikely = [&](unsigned dim, int64_t planned) {
    return ShapedType::isDynamic(op.getStaticSizes()[dim])
               ? std::min(planned, kModestSize)
               : planned;
  };
  int64_t rows = getLikely(op.getDimM(), size.m),
          columns = getLikely(op.getDimN(), size.n);
  auto countTasks = [&] {
    return size.batch * divideCeilSigned(rows, m) *
           divideCeilSigned(columns, n);
  };
  while (cores > 1 && countTasks() < cores * kTasksPerCore &&
         m * n >= 2 * kMinTaskWork / size.k && (m > m0 || n > n0)) {
    if (n > n0 && (std::min(n, columns) >= std::min(m, rows) || m == m0))
      n = std::min(splitEvenly(columns, n / 2, n0), n - n0);
    else
      m = std::min(splitEvenly(rows, m / 2, m0), m - m0);
  }
  return {m, n, k};
}

FailureOr<Choices> smalti::chooseCpuConfigs(ContractionOp op,
                                            const ProblemSize &size,
                                            plan::TargetAttr target,
                                            ConfigAttr request, size_t count) {
  SmallVector<Ukernel> ukernels = getUkernels(op, target);
  if (ukernels.empty())
    return emitError(op.getLoc())
           << "expected a CPU with the feature \"x86_64\" or \"aarch64\"";
  std::optional<Ukernel> ukernel =
      request.getInstruction().empty()
          ? chooseUkernel(op, ukernels, size.m)
          : findUkernel(op, target, request.getInstruction());
  if (!ukernel) {
    InFlightDiagnostic error = emitError(op.getLoc());
    error << "no ukernel has the instruction [" << request.getInstruction()
          << "]; for these types the target has";
    for (const Ukernel &other : ukernels)
      error << " [" << ArrayRef(other.tile) << "]";
    return error;
  }
  if (!request.getSubtile().empty() || request.countSplits() != 1)
    return emitError(op.getLoc())
           << "a ukernel config has no subtile or splits";

  SmallVector<int64_t> tile(request.getTile());
  if (tile.empty())
    tile = chooseTile(op, size, *ukernel, target);
  for (auto [extent, unit] : llvm::zip_equal(tile, ukernel->tile))
    if (extent % unit != 0)
      return emitError(op.getLoc()) << "expected the tile [" << tile
                                    << "] to be a multiple of the instruction ["
                                    << ArrayRef(ukernel->tile) << "]";
  if (tile[0] * tile[1] > kMaxTileSums)
    return emitError(op.getLoc())
           << "expected a tile of at most " << kMaxTileSums << " sums";

  std::string reason =
      request.getInstruction().empty()
          ? llvm::formatv("{0} is the CPU's best instruction set for {1}",
                          ukernel->isa, op.getFactorType(Side::Rhs))
                .str()
          : llvm::formatv("{0}, as configured", ukernel->isa).str();
  Choices choices{{}, reason};
  auto add = [&](ArrayRef<int64_t> sizes) {
    auto config = ConfigAttr::get(op.getContext(), KernelFamily::Ukernel, sizes,
                                  {}, ukernel->tile);
    if (choices.configs.size() < count &&
        !llvm::is_contained(choices.configs, config))
      choices.configs.push_back(config);
  };
  add(tile);
  // Its neighbours, for a tuner.
  constexpr std::array<int64_t, 3> kHalves = {2, 1, 4};
  for (int64_t m : kHalves)
    for (int64_t n : kHalves)
      for (int64_t k : kHalves)
        if (request.getTile().empty())
          add({splitEvenly(size.m, tile[0] * m / 2, ukernel->tile[0]),
               splitEvenly(size.n, tile[1] * n / 2, ukernel->tile[1]),
               splitEvenly(size.k, tile[2] * k / 2,
                           std::lcm(ukernel->tile[2], kIntegerGroupUnit))});
  return choices;
}

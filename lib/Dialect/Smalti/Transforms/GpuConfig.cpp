// Picks a GPU's kernel family, and of its tilings the one estimated fastest.

#include "GpuTiling.h"

#include "mlir/Support/DebugStringHelper.h"

using namespace smalti;
using Sizes = SmallVector<int64_t, 3>;

/// Up to these many rows, staging the rhs costs more than it saves.
static constexpr int64_t kVectorRows = 8, kVectorRowsBesideMatrices = 2;

/// The device's M, N and K for the op's types, largest first.
static SmallVector<Sizes> getMatrixShapes(ContractionOp op,
                                          plan::TargetAttr target) {
  Type factor = op.getFactorType(Side::Lhs);
  if (factor != op.getFactorType(Side::Rhs))
    return {};
  SmallVector<Sizes> shapes =
      target.getMatrixShapes(factor, op.getPartialType());
  if (!op.scalesIntegers())
    return shapes;
  // The scaled sums need a matrix of f32 too.
  SmallVector<Sizes> floats = target.getMatrixShapes(
      Float16Type::get(op.getContext()), op.getSumType());
  llvm::erase_if(shapes, [&](const Sizes &shape) {
    return shape[2] > kIntegerGroupUnit ||
           llvm::none_of(floats, [&](const Sizes &other) {
             return other[0] == shape[0] && other[1] == shape[1];
           });
  });
  return shapes;
}

/// Each invocation reads 16 bytes of a few columns at a time, and the rest of
/// the workgroup shares K out.
static SmallVector<Tiling> listVectorTilings(const GpuProblem &problem) {
  const GpuProblem::Operand &rhs = problem.operands[1];
  bool alongK = rhs.kContiguous || rhs.isWeight;
  auto rows =
      std::min<int64_t>(llvm::bit_ceil<uint64_t>(problem.size.m), kVectorRows);
  int64_t chunk = 128 / rhs.storedBits;
  int64_t run = alongK ? chunk : 4, across = alongK ? 16 : 8;
  int64_t own = alongK ? 4 : std::min<int64_t>(chunk, 16 / rows);
  auto countTasks = [&] {
    return problem.size.batch *
           llvm::divideCeilSigned(problem.size.n, across * own);
  };
  while (alongK && own > 1 &&
         (countTasks() < 2 * problem.cores || rows * own > 8))
    own /= 2;

  SmallVector<Tiling> tilings;
  for (int64_t splits = 256 / across; splits > 0; splits /= 2)
    if (splits == 1 || splits * run < 2 * problem.size.k)
      tilings.push_back(
          {{rows, across * own, splits * run}, {rows, own}, splits});
  return tilings;
}

static SmallVector<Tiling> listStagedTilings(const GpuProblem &problem,
                                             ConfigAttr request,
                                             plan::TargetAttr target) {
  bool hasMatrices = problem.usesMatrices();
  auto [unitM, unitN, unitK] = problem.unit;
  Sizes multiples = {8, 4, 2, 1}, depths = multiples;
  Sizes splits = hasMatrices ? Sizes{1, 2, 4, 8} : Sizes{1};
  Sizes counts = hasMatrices ? Sizes{2, 4, 1} : Sizes{16, 8, 32, 4, 2, 1};
  // A software driver takes many seconds to compile a large unrolled tile.
  if (target.has("software")) {
    multiples = {hasMatrices ? 2 : 4, 1};
    depths = {1};
    splits.resize(hasMatrices ? 2 : 1);
  }
  if (request.getSplits() != 0 || !request.getTile().empty())
    splits = {request.countSplits()};
  SmallVector<std::array<int64_t, 2>> subtiles;
  for (int64_t m : multiples)
    for (int64_t n : multiples)
      subtiles.push_back({m * unitM, n * unitN});
  if (ArrayRef<int64_t> given = request.getSubtile(); !given.empty())
    subtiles = {{given[0], given[1]}};

  SmallVector<Tiling> tilings;
  for (int64_t split : splits)
    for (auto subtile : subtiles)
      for (int64_t m : counts)
        for (int64_t n : counts)
          for (int64_t k : depths)
            tilings.push_back(
                {{m * subtile[0], n * subtile[1], k * unitK * split},
                 subtile,
                 split});
  return tilings;
}

static FailureOr<Tiling> chooseTiling(Location loc, const GpuProblem &problem,
                                      ConfigAttr request,
                                      plan::TargetAttr target) {
  bool isVector = problem.family == KernelFamily::MatrixVector;
  std::optional<Tiling> best;
  double bestCycles = 0;
  Tiling last{};
  for (Tiling tiling : isVector ? listVectorTilings(problem)
                                : listStagedTilings(problem, request, target)) {
    llvm::copy(request.getTile(), tiling.tile.begin());
    llvm::copy(request.getSubtile(), tiling.subtile.begin());
    if (request.getSplits() != 0 || !request.getTile().empty())
      tiling.splits = request.countSplits();
    last = tiling;
    // The estimate is the cheaper of the two.
    bool divides = tiling.tile[0] >= tiling.subtile[0] &&
                   tiling.tile[1] >= tiling.subtile[1];
    double cycles = isVector || !divides ? 0 : problem.estimateCycles(tiling);
    if ((!best || cycles < bestCycles) && problem.findFault(tiling).empty())
      std::tie(best, bestCycles) = std::pair(tiling, cycles);
  }
  if (!best)
    return emitError(loc) << "cannot use " << request << ": "
                          << problem.findFault(last);
  return *best;
}

FailureOr<Choice> smalti::chooseGpuConfig(ContractionOp op,
                                          const ProblemSize &size,
                                          plan::TargetAttr target,
                                          ConfigAttr request) {
  SmallVector<Sizes> shapes = getMatrixShapes(op, target);
  std::string types = debugString(op.getFactorType(Side::Lhs));
  if (op.getFactorType(Side::Lhs) != op.getFactorType(Side::Rhs))
    types += " by " + debugString(op.getFactorType(Side::Rhs));
  Sizes instruction(request.getInstruction());
  KernelFamily family = shapes.empty() && instruction.empty()
                            ? KernelFamily::RegisterTile
                            : KernelFamily::CooperativeMatrix;
  std::string reason =
      shapes.empty() ? "the device has no cooperative matrices of " + types
                     : "the device has cooperative matrices of " + types;
  if (request == ConfigAttr::getEmpty(op.getContext()) &&
      size.m <= (shapes.empty() ? kVectorRows : kVectorRowsBesideMatrices)) {
    family = KernelFamily::MatrixVector;
    reason = "so few rows use each weight only briefly";
  }
  family = request.getFamily().value_or(family);

  if (family == KernelFamily::CooperativeMatrix) {
    if (shapes.empty())
      return emitError(op.getLoc()) << reason;
    if (instruction.empty())
      instruction = shapes.front();
    if (!llvm::is_contained(shapes, instruction)) {
      InFlightDiagnostic error = emitError(op.getLoc());
      error << "the device has no cooperative matrix [" << instruction
            << "]; for " << types << " it has";
      for (const Sizes &shape : shapes)
        error << " [" << shape << "]";
      return error;
    }
  } else if (!instruction.empty()) {
    return emitError(op.getLoc()) << "a " << stringifyKernelFamily(family)
                                  << " config has no instruction";
  }
  if (request.getFamily() || !request.getTile().empty())
    reason = "as configured";

  FailureOr<Tiling> tiling = chooseTiling(
      op.getLoc(), GpuProblem(op, size, target, family, instruction), request,
      target);
  if (failed(tiling))
    return failure();
  return Choice{ConfigAttr::get(op.getContext(), family, tiling->tile,
                                tiling->subtile, instruction, tiling->splits),
                reason};
}

// Picks a GPU's kernel family, and of its tilings the one estimated fastest.

#include "GpuTiling.h"

#include "smalti/Dialect/Smalti/Transforms/FragmentOrder.h"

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
  int64_t run = alongK ? chunk : 4, across = 8;
  int64_t own = alongK ? 2 : std::min<int64_t>(chunk, 16 / rows);
  // With few columns or many rows, more invocations share each one's K.
  int64_t invocations = 128;
  while (invocations < (rows > 2 ? 256 : 512) &&
         problem.size.batch * problem.size.n / (across * own) * invocations <
             problem.cores * (rows > 2 || rhs.storedBits > 8 ? 2048 : 768))
    invocations *= 2;

  SmallVector<Tiling> tilings;
  for (int64_t size :
       Sizes{invocations, invocations / 2, 2 * invocations, 128, 64, 32, 16, 8})
    for (int64_t columns : {own, own / 2, own * 2, own / 4})
      for (int64_t count : {across, across / 2, across * 2})
        if (int64_t splits = size / count;
            columns > 0 && splits > 0 &&
            (splits == 1 || splits * run < 2 * problem.size.k))
          tilings.push_back(
              {{rows, count * columns, splits * run}, {rows, columns}, splits});
  return tilings;
}

static SmallVector<Tiling> listTiledTilings(const GpuProblem &problem,
                                            ConfigAttr request,
                                            plan::TargetAttr target) {
  bool hasMatrices = problem.usesMatrices();
  auto [unitM, unitN, unitK] = problem.unit;
  Sizes multiples = {8, 4, 2, 1}, depths = multiples;
  Sizes splits = hasMatrices ? Sizes{1, 2, 4, 8} : Sizes{1};
  Sizes counts = hasMatrices ? Sizes{2, 4, 1} : Sizes{16, 8, 32, 4, 2, 1};
  if (problem.family == KernelFamily::DirectMatrix) {
    depths = {8, 4, 3, 2};
    splits.push_back(16);
    counts.push_back(8);
  }
  // A software driver takes many seconds to compile a large unrolled tile.
  if (target.has("software")) {
    multiples = {hasMatrices ? 2 : 4, 1};
    depths = {problem.family == KernelFamily::DirectMatrix ? 2 : 1};
    splits.resize(hasMatrices ? 2 : 1);
  }
  if (request.getSplits() != 0 || !request.getTile().empty())
    splits = {request.countSplits()};
  SmallVector<std::array<int64_t, 2>> subtiles;
  for (int64_t m : multiples)
    for (int64_t n : multiples)
      if (hasMatrices || n * unitN <= std::max(multiples.front(), unitN))
        subtiles.push_back({m * unitM, n * unitN});
  if (ArrayRef<int64_t> given = request.getSubtile(); !given.empty())
    subtiles = {{given[0], given[1]}};

  // A tile far larger than the product is of no use.
  int64_t maxRows = std::max(2 * problem.size.m, subtiles.back()[0]);
  SmallVector<Tiling> tilings;
  for (int64_t split : splits)
    for (auto subtile : subtiles)
      for (int64_t m : counts)
        for (int64_t n : counts)
          for (int64_t k : depths)
            if (m * subtile[0] <= maxRows || !hasMatrices)
              tilings.push_back(
                  {{m * subtile[0], n * subtile[1], k * unitK * split},
                   subtile,
                   split});
  return tilings;
}

/// The `count` that are estimated fastest, of those that fit `request`.
static FailureOr<SmallVector<Tiling>>
rankTilings(Location loc, const GpuProblem &problem, ConfigAttr request,
            plan::TargetAttr target, size_t count) {
  bool isVector = problem.family == KernelFamily::MatrixVector;
  SmallVector<Tiling> tilings;
  if (!request.getTile().empty() && !request.getSubtile().empty())
    tilings = {Tiling::of(request)};
  else
    tilings = isVector ? listVectorTilings(problem)
                       : listTiledTilings(problem, request, target);
  SmallVector<std::pair<double, Tiling>> ranked;
  for (Tiling &tiling : tilings) {
    llvm::copy(request.getTile(), tiling.tile.begin());
    llvm::copy(request.getSubtile(), tiling.subtile.begin());
    if (request.getSplits() != 0 || !request.getTile().empty())
      tiling.splits = request.countSplits();
    if (tiling.countWorkers() * problem.workerSize <= problem.maxInvocations &&
        problem.findFault(tiling).empty())
      ranked.emplace_back(isVector ? 0 : problem.estimateCycles(tiling),
                          tiling);
  }
  if (ranked.empty())
    return emitError(loc) << "cannot use " << request << ": "
                          << problem.findFault(tilings.back());
  llvm::stable_sort(ranked, llvm::less_first());
  tilings.clear();
  for (const auto &[cycles, tiling] : ranked)
    if (tilings.size() < count && !llvm::is_contained(tilings, tiling))
      tilings.push_back(tiling);
  return tilings;
}

/// The shape of which the device's order of elements is known, if any.
static Sizes findOrderedShape(ContractionOp op, ArrayRef<Sizes> shapes,
                              plan::TargetAttr target) {
  for (const Sizes &shape : shapes)
    if (FragmentOrder::get(op, Side::Lhs, target, shape))
      return shape;
  return {};
}

/// A direct kernel needs the rhs packed, which must cost little or nothing.
static bool paysToPack(ContractionOp op) {
  constexpr int64_t kLargeSize = 1536;
  ArrayRef<int64_t> sizes = op.getStaticSizes();
  return llvm::none_of(cast<FormOp>(*op).getInputs(), isTexture) &&
         (isWeight(op, Side::Rhs) ||
          std::min(sizes[op.getDimM()], sizes[op.getDimN()]) >= kLargeSize);
}

/// NVIDIA's shader compiler crashes on a direct kernel that makes floats of 8
/// bits or fewer, if all of K is one whole fragment and a part of another.
static bool crashesDriver(ContractionOp op, ArrayRef<int64_t> shape) {
  int64_t depth = op.getStaticSizes()[op.getDimK()];
  bool makesSmallFloats = false;
  op->walk([&](Operation *inner) {
    for (Type type : inner->getResultTypes())
      if (auto real = dyn_cast<FloatType>(getElementTypeOrSelf(type)))
        makesSmallFloats |= real.getWidth() <= 8;
  });
  return makesSmallFloats && shape[2] < depth && depth < 2 * shape[2];
}

static std::pair<KernelFamily, std::string>
chooseFamily(ContractionOp op, const ProblemSize &size, plan::TargetAttr target,
             ConfigAttr request) {
  SmallVector<Sizes> shapes = getMatrixShapes(op, target);
  std::string types = debugString(op.getFactorType(Side::Lhs));
  if (op.getFactorType(Side::Lhs) != op.getFactorType(Side::Rhs))
    types += " by " + debugString(op.getFactorType(Side::Rhs));
  bool isFree = request == ConfigAttr::getEmpty(op.getContext());
  Sizes ordered = findOrderedShape(op, shapes, target);
  if (isFree && !ordered.empty() && paysToPack(op) &&
      !crashesDriver(op, ordered))
    return {KernelFamily::DirectMatrix,
            "the device's order of elements is known for matrices of " + types};
  if (isFree &&
      size.m <= (shapes.empty() ? kVectorRows : kVectorRowsBesideMatrices))
    return {KernelFamily::MatrixVector,
            "so few rows use each weight only briefly"};
  if (!shapes.empty())
    return {KernelFamily::CooperativeMatrix,
            "the device has cooperative matrices of " + types};
  return {request.getInstruction().empty() ? KernelFamily::RegisterTile
                                           : KernelFamily::CooperativeMatrix,
          "the device has no cooperative matrices of " + types};
}

static FailureOr<Sizes> chooseInstruction(ContractionOp op, KernelFamily family,
                                          plan::TargetAttr target,
                                          ConfigAttr request) {
  Sizes instruction(request.getInstruction());
  if (family == KernelFamily::RegisterTile ||
      family == KernelFamily::MatrixVector) {
    if (instruction.empty())
      return instruction;
    return emitError(op.getLoc()) << "a " << stringifyKernelFamily(family)
                                  << " config has no instruction";
  }
  SmallVector<Sizes> shapes = getMatrixShapes(op, target);
  Type factor = op.getFactorType(Side::Lhs);
  if (shapes.empty())
    return emitError(op.getLoc())
           << chooseFamily(op, ProblemSize(op), target, request).second;
  if (family == KernelFamily::DirectMatrix)
    shapes = {findOrderedShape(op, shapes, target)};
  if (shapes.front().empty())
    return emitError(op.getLoc())
           << "the device has no fragment-order for " << factor;
  if (family == KernelFamily::DirectMatrix && crashesDriver(op, shapes.front()))
    return emitError(op.getLoc())
           << "cannot use " << request
           << ": at this K, a driver crashes on results of 8-bit or 4-bit "
              "floats";
  if (instruction.empty() || llvm::is_contained(shapes, instruction))
    return instruction.empty() ? shapes.front() : instruction;
  InFlightDiagnostic error = emitError(op.getLoc());
  error << "the device has no cooperative matrix [" << instruction << "]; for "
        << debugString(factor) << " it has";
  for (const Sizes &shape : shapes)
    error << " [" << shape << "]";
  return error;
}

FailureOr<Choices> smalti::chooseGpuConfigs(ContractionOp op,
                                            const ProblemSize &size,
                                            plan::TargetAttr target,
                                            ConfigAttr request, size_t count) {
  auto [family, reason] = chooseFamily(op, size, target, request);
  family = request.getFamily().value_or(family);
  FailureOr<Sizes> instruction = chooseInstruction(op, family, target, request);
  if (failed(instruction))
    return failure();
  FailureOr<SmallVector<Tiling>> tilings = rankTilings(
      op.getLoc(), GpuProblem(op, size, target, family, *instruction), request,
      target, count);
  if (failed(tilings))
    return failure();

  Choices choices{{}, reason};
  if (request.getFamily() || !request.getTile().empty())
    choices.reason = "as configured";
  for (const auto &[tile, subtile, splits] : *tilings)
    choices.configs.push_back(ConfigAttr::get(op.getContext(), family, tile,
                                              subtile, *instruction, splits));
  return choices;
}

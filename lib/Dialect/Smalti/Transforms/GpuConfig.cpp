// Lists the tilings that a GPU can run, and picks by estimated time.

#include "smalti/Dialect/Smalti/Transforms/Config.h"

#include "mlir/Support/DebugStringHelper.h"
#include "llvm/Support/FormatVariadic.h"

using namespace smalti;
using Sizes = SmallVector<int64_t, 3>;

static constexpr int64_t kRowPaddingBytes = 16;
static constexpr int64_t kSumBytes = 4;
/// More than this many sums in one invocation spill on every known GPU.
static constexpr int64_t kMaxSumsPerInvocation = 256;

bool smalti::isKContiguous(ContractionOp op, Side side) {
  Layout layout = cast<FormOp>(*op).getInputLayout(op.getFirstInput(side));
  for (const Layout::Factor &factor : llvm::reverse(layout.getFactors()))
    if (factor.dim != Layout::kNoDim && op.getStaticSizes()[factor.dim] != 1)
      return factor.dim != static_cast<int>(op.getFreeDim(side));
  return true;
}

static bool usesMatrices(ConfigAttr config) {
  return config.getFamily() == KernelFamily::CooperativeMatrix;
}

StagedTile::StagedTile(ContractionOp op, ConfigAttr config, Side side,
                       bool kContiguous)
    : element(usesMatrices(config) ? op.getFactorType(side) : op.getSumType()),
      kContiguous(kContiguous), rows(config.getTile()[side == Side::Rhs]),
      columns(config.getTile()[2]) {
  if (!kContiguous)
    std::swap(rows, columns);
  rowStride =
      columns + (8 * kRowPaddingBytes / element.getIntOrFloatBitWidth());
}

int64_t StagedTile::getBytes() const {
  return rows * rowStride * element.getIntOrFloatBitWidth() / 8;
}

int64_t smalti::getWorkgroupSize(ConfigAttr config, plan::TargetAttr target) {
  ArrayRef<int64_t> tile = config.getTile(), subtile = config.getSubtile();
  return (tile[0] / subtile[0]) * (tile[1] / subtile[1]) *
         (usesMatrices(config) ? target.getSubgroupSize() : 1);
}

int64_t smalti::getSumStagingBytes(ConfigAttr config) {
  return config.getInstruction()[0] * config.getSubtile()[1] * kSumBytes;
}

/// Packing may yet turn an operand to run along K, so this allows for both.
static int64_t getSharedBytes(ContractionOp op, ConfigAttr config,
                              plan::TargetAttr target) {
  int64_t bytes = 0;
  for (Side side : kSides)
    bytes += std::max(
        StagedTile(op, config, side, true).getBytes(),
        StagedTile(op, config, side, isKContiguous(op, side)).getBytes());
  if (!usesMatrices(config))
    return bytes;
  int64_t subgroups =
      getWorkgroupSize(config, target) / target.getSubgroupSize();
  return std::max(bytes, subgroups * getSumStagingBytes(config));
}

/// The device's M, N and K for the op's types, largest first.
static SmallVector<Sizes> getMatrixShapes(ContractionOp op,
                                          plan::TargetAttr target) {
  std::string types =
      llvm::formatv("{0} {1} {2}", op.getFactorType(Side::Lhs),
                    op.getFactorType(Side::Rhs), op.getSumType());
  SmallVector<Sizes> shapes;
  for (StringRef value : target.getFeatureValues("cooperative-matrix")) {
    auto [text, offered] = value.split(' ');
    Sizes shape;
    for (StringRef size : llvm::split(text, 'x'))
      if (uint8_t parsed = 0; !size.getAsInteger(10, parsed) && parsed >= 4 &&
                              llvm::has_single_bit(parsed))
        shape.push_back(parsed);
    if (offered == types && shape.size() == 3 && target.getSubgroupSize() != 0)
      shapes.push_back(shape);
  }
  llvm::sort(shapes, [](const Sizes &a, const Sizes &b) {
    return std::pair(llvm::product_of(a), a) >
           std::pair(llvm::product_of(b), b);
  });
  return shapes;
}

/// Why the target cannot run `config`, or empty if it can.
static std::string findFault(ContractionOp op, ConfigAttr config,
                             plan::TargetAttr target) {
  ArrayRef<int64_t> tile = config.getTile(), subtile = config.getSubtile();
  Sizes unit(config.getInstruction());
  if (unit.empty())
    unit = {1, 1, 4};
  if (!llvm::all_of(
          llvm::concat<const int64_t>(tile, subtile),
          [](int64_t size) { return llvm::has_single_bit<uint64_t>(size); }))
    return "tiles must be powers of two";
  if (tile[0] < subtile[0] || tile[1] < subtile[1])
    return "the tile must be a multiple of the subtile";
  if (subtile[0] < unit[0] || subtile[1] < unit[1] || tile[2] < unit[2])
    return llvm::formatv("tiles must be multiples of [{0}]",
                         llvm::iterator_range(unit));

  int64_t invocations = getWorkgroupSize(config, target);
  if (invocations > target.getLimit("workgroup-size"))
    return llvm::formatv("it takes {0} invocations, and the device allows {1}",
                         invocations, target.getLimit("workgroup-size"));
  if (tile[0] * tile[1] > kMaxSumsPerInvocation * invocations)
    return llvm::formatv("an invocation can hold at most {0} sums",
                         kMaxSumsPerInvocation);
  int64_t bytes = getSharedBytes(op, config, target);
  if (bytes > target.getLimit("shared-bytes"))
    return llvm::formatv(
        "it takes {0} bytes of shared memory, and the device has {1}", bytes,
        target.getLimit("shared-bytes"));
  return "";
}

/// Cycles, on a core like those of current discrete GPUs. Only the order of the
/// estimates matters.
static double estimateCycles(ContractionOp op, ConfigAttr config,
                             plan::TargetAttr target) {
  constexpr double kSharedBytesPerCycle = 128, kGlobalBytesPerCycle = 32;
  constexpr double kStepLatency = 600, kRegisters = 65536;
  ProblemSize size(op);
  auto get = [](ArrayRef<int64_t> sizes, int index) {
    return static_cast<double>(sizes[index]);
  };
  double m = get(config.getTile(), 0), n = get(config.getTile(), 1);
  double k = get(config.getTile(), 2);
  double subM = get(config.getSubtile(), 0), subN = get(config.getSubtile(), 1);
  double bytes =
      StagedTile(op, config, Side::Lhs, true).element.getIntOrFloatBitWidth() /
      8.0;
  auto invocations = static_cast<double>(getWorkgroupSize(config, target));

  // One step along K, for one workgroup. Invocations that read the same row of
  // a register tile share the read.
  double staged = (m + n) * k * bytes;
  double read = (m / subM) * (n / subN) * (subM + subN) * k * bytes /
                (usesMatrices(config) ? 1 : 4);
  double multiplyAdds = usesMatrices(config) ? 2048 / bytes : 128;
  double busy = (m * n * k / multiplyAdds) +
                (0.5 * (staged + read) / kSharedBytesPerCycle) +
                (0.5 * staged / kGlobalBytesPerCycle);
  // Too few invocations leave some of the core's schedulers idle.
  double alone = (busy * std::max(1.0, 128 / invocations)) + kStepLatency;

  double registers = (((m * n) + (staged / 4)) / invocations) + 64;
  if (registers > 240 || registers * invocations > kRegisters)
    return INFINITY;
  double resident =
      std::clamp(std::floor(std::min(kRegisters / (registers * invocations),
                                     100000 / (1.25 * staged))),
                 1.0, 16.0);
  double tasks = static_cast<double>(size.batch) *
                 std::ceil(static_cast<double>(size.m) / m) *
                 std::ceil(static_cast<double>(size.n) / n);
  double perCore =
      std::ceil(tasks / static_cast<double>(target.getLimit("cores")));
  double steps = std::ceil(static_cast<double>(size.k) / k) + 1;
  return steps *
         std::max(perCore * busy, std::ceil(perCore / resident) * alone);
}

/// The configs that agree with `request` and are worth an estimate.
static SmallVector<ConfigAttr> listConfigs(ConfigAttr request,
                                           KernelFamily family,
                                           ArrayRef<int64_t> instruction,
                                           plan::TargetAttr target) {
  bool hasMatrices = family == KernelFamily::CooperativeMatrix;
  Sizes unit = hasMatrices ? Sizes(instruction) : Sizes{1, 1, 4};
  Sizes multiples = {8, 4, 2, 1}, depths = multiples;
  // A software driver takes many seconds to compile a large unrolled tile.
  if (target.has("software")) {
    multiples = {hasMatrices ? 2 : 4, 1};
    depths = {1};
  }
  SmallVector<Sizes> subtiles;
  for (int64_t m : multiples)
    for (int64_t n : multiples)
      subtiles.push_back({m * unit[0], n * unit[1]});
  if (!request.getSubtile().empty())
    subtiles = {Sizes(request.getSubtile())};

  MLIRContext *context = request.getContext();
  auto name = StringAttr::get(context, stringifyKernelFamily(family));
  Sizes counts = hasMatrices ? Sizes{2, 4, 1} : Sizes{16, 8, 32, 4, 2, 1};
  SmallVector<ConfigAttr> configs;
  for (const Sizes &subtile : subtiles) {
    auto add = [&](ArrayRef<int64_t> tile) {
      configs.push_back(
          ConfigAttr::get(context, name, tile, subtile, instruction));
    };
    if (!request.getTile().empty()) {
      add(request.getTile());
      continue;
    }
    for (int64_t m : counts)
      for (int64_t n : counts)
        for (int64_t k : depths)
          add({std::min<int64_t>(m * subtile[0], 65536),
               std::min<int64_t>(n * subtile[1], 65536), k * unit[2]});
  }
  return configs;
}

FailureOr<Choice> smalti::chooseGpuConfig(ContractionOp op,
                                          plan::TargetAttr target,
                                          ConfigAttr request) {
  SmallVector<Sizes> shapes = getMatrixShapes(op, target);
  std::string types = debugString(op.getFactorType(Side::Lhs));
  Sizes instruction(request.getInstruction());
  KernelFamily family = request.getFamily().value_or(
      shapes.empty() && instruction.empty() ? KernelFamily::RegisterTile
                                            : KernelFamily::CooperativeMatrix);
  std::string reason = "the device has no cooperative matrices of " + types;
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
    reason = "the device has cooperative matrices of " + types;
  } else if (!instruction.empty()) {
    return emitError(op.getLoc())
           << "a register-tile config has no instruction";
  }
  if (request.getFamily() || !request.getTile().empty())
    reason = "as configured";

  ConfigAttr best;
  double bestCycles = 0;
  std::string fault;
  for (ConfigAttr config : listConfigs(request, family, instruction, target)) {
    if (std::string found = findFault(op, config, target); !found.empty()) {
      fault = found;
      continue;
    }
    double cycles = estimateCycles(op, config, target);
    if (!best || cycles < bestCycles)
      std::tie(best, bestCycles) = std::pair(config, cycles);
  }
  if (!best)
    return emitError(op.getLoc()) << "cannot use " << request << ": " << fault;
  return Choice{best, reason};
}

#include "smalti/Dialect/Smalti/Transforms/Config.h"
#include "smalti/Dialect/Smalti/Transforms/Sizes.h"
#include "smalti/Dialect/Smalti/Transforms/Tuning.h"
#include "smalti/Passes.h"

#include "mlir/AsmParser/AsmParser.h"

namespace smalti {
#define GEN_PASS_DEF_SELECTCONFIG
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;

/// Large enough to want the full tiles, which serve any size.
static constexpr int64_t kGuessedSize = 4096;

/// The values of a run-time M for which a kernel is chosen. Each kernel adds to
/// the time that compiling takes.
static constexpr std::array<int64_t, 1> kCpuRows = {32};
static constexpr std::array<int64_t, 9> kGpuRows = {1,  2,   8,   16, 32,
                                                    64, 128, 256, 512};
static constexpr std::array<int64_t, 3> kSoftwareRows = {2, 8, 16};

ProblemSize::ProblemSize(ContractionOp op) {
  auto get = [&](unsigned dim, int64_t guess) {
    int64_t size = op.getStaticSizes()[dim];
    return ShapedType::isDynamic(size) ? guess : std::max<int64_t>(size, 1);
  };
  for (unsigned dim : llvm::seq(op.getDimM()))
    batch *= get(dim, 1);
  m = get(op.getDimM(), kGuessedSize);
  n = get(op.getDimN(), kGuessedSize);
  k = get(op.getDimK(), kGuessedSize);
}

SmallVector<ProblemSize> smalti::listPlannedSizes(ContractionOp op,
                                                  plan::TargetAttr target) {
  SmallVector<ProblemSize> sizes = {ProblemSize(op)};
  if (ShapedType::isStatic(op.getStaticSizes()[op.getDimM()]))
    return sizes;
  ArrayRef<int64_t> limits = kGpuRows;
  if (target.isCpu())
    limits = kCpuRows;
  else if (target.has("software"))
    limits = kSoftwareRows;
  // In attention, N or K is M.
  Sizes loops = cast<FormOp>(*op).getSizes();
  auto isM = [&](unsigned dim) {
    return !target.isCpu() && isSameSize(loops[dim], loops[op.getDimM()]);
  };
  for (int64_t rows : llvm::reverse(limits)) {
    ProblemSize &size = sizes.emplace_back(op);
    size.m = rows;
    size.n = isM(op.getDimN()) ? rows : size.n;
    size.k = isM(op.getDimK()) ? rows : size.k;
  }
  return sizes;
}

static FailureOr<Choices> choose(ContractionOp op, const ProblemSize &size,
                                 plan::TargetAttr target, ConfigAttr request,
                                 size_t count = 1) {
  if (request.getFamily() &&
      (request.getFamily() == KernelFamily::Ukernel) != target.isCpu())
    return emitError(op.getLoc())
           << "the kernel family " << request.getFamilyName()
           << " does not run on " << target.getKind();
  return target.isCpu() ? chooseCpuConfigs(op, size, target, request, count)
                        : chooseGpuConfigs(op, size, target, request, count);
}

static ConfigAttr parseConfig(MLIRContext *context, StringRef fields) {
  std::string fault;
  {
    ScopedDiagnosticHandler handler(
        context, [&](Diagnostic &error) { fault = error.str(); });
    if (Attribute attr =
            parseAttribute(("#smalti.config<" + fields + ">").str(), context))
      return cast<ConfigAttr>(attr);
  }
  emitError(UnknownLoc::get(context))
      << "in the config '" << fields << "': " << fault;
  return nullptr;
}

FailureOr<SmallVector<ConfigAttr>>
smalti::listConfigs(ContractionOp op, const ProblemSize &size,
                    plan::TargetAttr target, StringRef request, size_t count) {
  ConfigAttr parsed = parseConfig(op.getContext(), request);
  if (!parsed)
    return failure();
  FailureOr<Choices> choices = choose(op, size, target, parsed, count);
  if (failed(choices))
    return failure();
  return choices->configs;
}

FailureOr<SmallVector<ConfigAttr>>
smalti::getCheckedConfigs(ContractionOp op, plan::TargetAttr target) {
  SmallVector<ConfigAttr> configs;
  if (op.getNarrow())
    llvm::append_range(configs, op.getNarrow()->getAsRange<ConfigAttr>());
  configs.push_back(op.getConfigAttr());
  for (ConfigAttr &config : configs) {
    FailureOr<Choices> choices = Choices();
    if (config)
      choices = choose(op, ProblemSize(op), target, config);
    if (failed(choices))
      return failure();
    if (!config || choices->configs[0] != config.withUpTo(0))
      return emitError(op.getLoc())
             << "the contraction has no complete config; run "
                "--smalti-select-config first";
  }
  configs.back() = configs.back().withUpTo(0);
  return configs;
}

/// Whether a kernel made for more rows does as well as the one made for `rows`.
static bool serves(ConfigAttr wider, ConfigAttr narrower, int64_t rows) {
  if (wider.getFamily() == KernelFamily::Ukernel)
    return false;
  // A direct kernel reads few rows where they lie, and skips absent ones.
  if (wider.getFamily() == KernelFamily::DirectMatrix &&
      (rows == kMaxUnpackedRows || 2 * rows == wider.getInstruction()[0]))
    return false;
  return wider.withUpTo(0) == narrower;
}

namespace {
struct SelectConfig : smalti::impl::SelectConfigBase<SelectConfig> {
  using Base::Base;

  void runOnOperation() override {
    plan::TargetAttr target = plan::getTarget(getOperation());
    ConfigAttr fallback = parseConfig(&getContext(), config);
    if (!target || !fallback || failed(readTuning()))
      return signalPassFailure();
    getOperation().walk([&](ContractionOp op) {
      if (failed(select(op, target, op.getConfig().value_or(fallback))))
        signalPassFailure();
    });
  }

  LogicalResult readTuning() {
    if (tuningFile.empty())
      return success();
    llvm::Expected<Tuning> read = Tuning::read(tuningFile);
    if (!read)
      return emitError(UnknownLoc::get(&getContext()))
             << toString(read.takeError());
    tuning = std::move(*read);
    return success();
  }

  /// Takes the tuned config, unless the target now lacks something for it.
  LogicalResult applyTuning(ContractionOp op, const ProblemSize &size,
                            plan::TargetAttr target, Choices &choices) {
    std::string fields =
        tuning.find(target.getModel(), Tuning::describe(op, size));
    if (fields.empty())
      return success();
    ConfigAttr tuned = parseConfig(&getContext(), fields);
    if (!tuned)
      return failure();
    ScopedDiagnosticHandler quiet(&getContext(), [](Diagnostic &) {});
    if (FailureOr<Choices> own = choose(op, size, target, tuned);
        succeeded(own))
      choices = {own->configs, "as tuned"};
    return success();
  }

  LogicalResult select(ContractionOp op, plan::TargetAttr target,
                       ConfigAttr request) {
    // From the most rows to the fewest.
    SmallVector<ConfigAttr> configs;
    for (const ProblemSize &size : listPlannedSizes(op, target)) {
      FailureOr<Choices> choices = choose(op, size, target, request);
      if (failed(choices) || (request == ConfigAttr::getEmpty(&getContext()) &&
                              failed(applyTuning(op, size, target, *choices))))
        return failure();
      ConfigAttr best = choices->configs[0];
      if (configs.empty())
        configs.push_back(best);
      else if (!serves(configs.back(), best, size.m))
        configs.push_back(best.withUpTo(size.m));
      if (!op->hasAttr(kReasonAttrName))
        op->setAttr(kReasonAttrName,
                    StringAttr::get(&getContext(), choices->reason));
      if (!request.getTile().empty())
        break;
    }
    op.setConfigAttr(configs.front());
    if (configs.size() > 1)
      op.setNarrowAttr(ArrayAttr::get(
          &getContext(),
          SmallVector<Attribute>(configs.rbegin(), configs.rend() - 1)));
    return success();
  }

  Tuning tuning;
};
} // namespace

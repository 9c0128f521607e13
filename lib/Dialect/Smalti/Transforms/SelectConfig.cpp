#include "smalti/Dialect/Smalti/Transforms/Config.h"
#include "smalti/Passes.h"

#include "mlir/AsmParser/AsmParser.h"

namespace smalti {
#define GEN_PASS_DEF_SELECTCONFIG
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;

/// Large enough to want the full tiles, which serve any size.
static constexpr int64_t kGuessedSize = 2048;

/// The values of a run-time M for which a kernel is chosen. Each kernel adds to
/// the time that compiling takes.
static constexpr std::array<int64_t, 4> kCpuRows = {1, 4, 8, 32};
static constexpr std::array<int64_t, 9> kGpuRows = {1,  2,   8,   16, 32,
                                                    64, 128, 256, 512};
static constexpr std::array<int64_t, 2> kSoftwareRows = {2, 8};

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

static FailureOr<Choice> chooseConfig(ContractionOp op, const ProblemSize &size,
                                      plan::TargetAttr target,
                                      ConfigAttr request) {
  if (request.getFamily() &&
      (request.getFamily() == KernelFamily::Ukernel) != target.isCpu())
    return emitError(op.getLoc())
           << "the kernel family " << request.getFamilyName()
           << " does not run on " << target.getKind();
  return target.isCpu() ? chooseCpuConfig(op, size, target, request)
                        : chooseGpuConfig(op, size, target, request);
}

FailureOr<SmallVector<ConfigAttr>>
smalti::getCheckedConfigs(ContractionOp op, plan::TargetAttr target) {
  SmallVector<ConfigAttr> configs;
  if (op.getNarrow())
    llvm::append_range(configs, op.getNarrow()->getAsRange<ConfigAttr>());
  configs.push_back(op.getConfigAttr());
  for (ConfigAttr &config : configs) {
    FailureOr<Choice> choice = Choice();
    if (config)
      choice = chooseConfig(op, ProblemSize(op), target, config);
    if (failed(choice))
      return failure();
    if (!config || choice->config != config.withUpTo(0))
      return emitError(op.getLoc())
             << "the contraction has no complete config; run "
                "--smalti-select-config first";
  }
  configs.back() = configs.back().withUpTo(0);
  return configs;
}

/// Whether a kernel made for more rows does as well as the one made for fewer.
static bool serves(ConfigAttr wider, ConfigAttr narrower) {
  if (wider.getFamily() != KernelFamily::Ukernel)
    return wider.withUpTo(0) == narrower;
  return wider.getInstruction() == narrower.getInstruction() &&
         wider.getUpTo() != 0;
}

/// The configs for a run-time M that is too small for the op's own.
static LogicalResult chooseNarrowConfigs(ContractionOp op,
                                         plan::TargetAttr target,
                                         ConfigAttr request) {
  ArrayRef<int64_t> limits = kGpuRows;
  if (target.isCpu())
    limits = kCpuRows;
  else if (target.has("software"))
    limits = kSoftwareRows;
  ProblemSize size(op);
  SmallVector<Attribute> configs;
  ConfigAttr wider = op.getConfigAttr();
  for (int64_t rows : llvm::reverse(limits)) {
    size.m = rows;
    FailureOr<Choice> choice = chooseConfig(op, size, target, request);
    if (failed(choice))
      return failure();
    if (!serves(wider, choice->config))
      configs.insert(configs.begin(), wider = choice->config.withUpTo(rows));
  }
  if (!configs.empty())
    op.setNarrowAttr(ArrayAttr::get(op.getContext(), configs));
  return success();
}

namespace {
struct SelectConfig : smalti::impl::SelectConfigBase<SelectConfig> {
  using Base::Base;

  void runOnOperation() override {
    plan::TargetAttr target = plan::getTarget(getOperation());
    ConfigAttr fallback = parseOption();
    if (!target || !fallback)
      return signalPassFailure();

    getOperation().walk([&](ContractionOp op) {
      ConfigAttr request = op.getConfig().value_or(fallback);
      FailureOr<Choice> choice =
          chooseConfig(op, ProblemSize(op), target, request);
      if (failed(choice))
        return signalPassFailure();
      op.setConfigAttr(choice->config);
      if (ShapedType::isDynamic(op.getStaticSizes()[op.getDimM()]) &&
          request.getTile().empty() &&
          failed(chooseNarrowConfigs(op, target, request)))
        return signalPassFailure();
      if (!op->hasAttr(kReasonAttrName))
        op->setAttr(kReasonAttrName,
                    StringAttr::get(&getContext(), choice->reason));
    });
  }

  ConfigAttr parseOption() {
    std::string fault;
    {
      ScopedDiagnosticHandler handler(
          &getContext(), [&](Diagnostic &error) { fault = error.str(); });
      if (Attribute attr =
              parseAttribute("#smalti.config<" + config + ">", &getContext()))
        return cast<ConfigAttr>(attr);
    }
    emitError(UnknownLoc::get(&getContext()))
        << "in the config '" << config << "': " << fault;
    return nullptr;
  }
};
} // namespace

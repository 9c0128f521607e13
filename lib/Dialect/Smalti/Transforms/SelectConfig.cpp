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

FailureOr<Choice> smalti::chooseConfig(ContractionOp op,
                                       plan::TargetAttr target,
                                       ConfigAttr request) {
  if (request.getFamily() &&
      (request.getFamily() == KernelFamily::Ukernel) != target.isCpu())
    return emitError(op.getLoc())
           << "the kernel family " << request.getFamilyName()
           << " does not run on " << target.getKind();
  return target.isCpu() ? chooseCpuConfig(op, target, request)
                        : chooseGpuConfig(op, target, request);
}

FailureOr<ConfigAttr> smalti::getCheckedConfig(ContractionOp op,
                                               plan::TargetAttr target) {
  if (ConfigAttr config = op.getConfigAttr()) {
    FailureOr<Choice> choice = chooseConfig(op, target, config);
    if (failed(choice))
      return failure();
    if (choice->config == config)
      return config;
  }
  return emitError(op.getLoc())
         << "the contraction has no complete config; run "
            "--smalti-select-config first";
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
      FailureOr<Choice> choice = chooseConfig(op, target, request);
      if (failed(choice))
        return signalPassFailure();
      op.setConfigAttr(choice->config);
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

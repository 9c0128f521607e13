#include "smalti/Passes.h"
#include "smalti/Target/Description.h"

namespace smalti {
#define GEN_PASS_DEF_ATTACHTARGET
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;

static plan::TargetAttr mask(plan::TargetAttr target,
                             ArrayRef<std::string> prefixes) {
  auto features =
      llvm::to_vector(target.getFeatures().getAsValueRange<StringAttr>());
  for (StringRef prefix : prefixes)
    llvm::erase_if(features,
                   [&](StringRef name) { return name.starts_with(prefix); });
  return plan::TargetAttr::get(
      target.getContext(), target.getKind(), target.getModel(),
      Builder(target.getContext()).getStrArrayAttr(features),
      target.getLimits());
}

namespace {
struct AttachTarget : smalti::impl::AttachTargetBase<AttachTarget> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(attach(getOperation())))
      signalPassFailure();
  }

  LogicalResult attach(ModuleOp module) {
    auto fail = [&] { return emitError(UnknownLoc::get(&getContext())); };
    auto present =
        module->getAttrOfType<plan::TargetAttr>(plan::kTargetAttrName);
    // There is no need to open a device, which may be on another machine.
    plan::TargetAttr wanted = present;
    if (!present || present.getKind() != getNamedDeviceKind(target)) {
      auto described = describeTarget(&getContext(), target);
      if (!described)
        return fail() << toString(described.takeError());
      wanted = *described;
    }
    if (!kind.empty() && wanted.getKind() != kind)
      return fail() << "expected a " << kind << " target, not a "
                    << wanted.getKind() << " one";
    if (present && present.getKind() != wanted.getKind())
      return emitError(module.getLoc())
             << "the module is already lowered for " << present.getKind()
             << ", not for " << wanted.getKind();
    if (!present)
      module->setAttr(plan::kTargetAttrName, mask(wanted, *without));
    return checkWithout(module, present ? present : wanted, bool(present));
  }

  LogicalResult checkWithout(ModuleOp module, plan::TargetAttr whole,
                             bool isLowered) {
    auto features = whole.getFeatures().getAsValueRange<StringAttr>();
    for (StringRef prefix : without) {
      auto named = llvm::find_if(
          features, [&](StringRef name) { return name.starts_with(prefix); });
      if (named != features.end() && isLowered)
        return emitError(module.getLoc())
               << "the module is already lowered for a target with " << *named;
      if (named == features.end() && !startsKnownFeature(prefix))
        return emitError(UnknownLoc::get(&getContext()))
               << "cannot compile without '" << prefix
               << "': no feature's name starts so. This device has "
               << whole.getFeatures();
    }
    return success();
  }
};
} // namespace

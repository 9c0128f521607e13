#include "smalti/Passes.h"
#include "smalti/Target/Description.h"

namespace smalti {
#define GEN_PASS_DEF_ATTACHTARGET
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;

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
      auto described = describeTarget(&getContext(), target, without);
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
    for (StringRef name :
         present ? ArrayRef<std::string>(*without) : ArrayRef<std::string>())
      for (StringRef feature :
           present.getFeatures().getAsValueRange<StringAttr>())
        if (feature.starts_with(name))
          return emitError(module.getLoc())
                 << "the module is already lowered for a target with "
                 << feature;
    if (!present)
      module->setAttr(plan::kTargetAttrName, wanted);
    return success();
  }
};
} // namespace

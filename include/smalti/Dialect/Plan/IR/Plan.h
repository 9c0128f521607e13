#ifndef SMALTI_DIALECT_PLAN_IR_PLAN_H
#define SMALTI_DIALECT_PLAN_IR_PLAN_H

#include "smalti/Support/LLVM.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/IntegerSet.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace smalti::plan {
/// A `fragment-order` feature, or an empty one, and its lists for the two
/// sides.
struct FragmentSteps {
  StringRef feature;
  std::array<SmallVector<int64_t>, 2> steps;
};
} // namespace smalti::plan

#include "smalti/Dialect/Plan/IR/PlanDialect.h.inc"
#include "smalti/Dialect/Plan/IR/PlanEnums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "smalti/Dialect/Plan/IR/PlanAttrs.h.inc"
#define GET_OP_CLASSES
#include "smalti/Dialect/Plan/IR/PlanOps.h.inc"

namespace smalti::plan {

inline constexpr StringLiteral kTargetAttrName = "plan.target";
inline constexpr StringLiteral kInPlaceAttrName = "plan.in_place";

/// The target of the module that is or holds `op`, or null.
TargetAttr findTarget(Operation *op);
/// The same, but reports an error if there is none.
TargetAttr getTarget(Operation *op);

/// Every variant of every kernel, in order.
SmallVector<VariantOp> getVariants(ModuleOp module);

} // namespace smalti::plan

#endif // SMALTI_DIALECT_PLAN_IR_PLAN_H

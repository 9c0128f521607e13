#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Dialect/Smalti/IR/Smalti.h"
#include "smalti/Passes.h"
#include "smalti/Reference/ScalarEvaluator.h"
#include "smalti/Target/Tensors.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace smalti {
#define GEN_PASS_DEF_CHECKPROGRAM
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;

static LogicalResult checkType(Location loc, Type type) {
  auto refuse = [&] {
    return emitError(loc) << "cannot compile the type " << type << ": ";
  };
  if (!isa<RankedTensorType, MemRefType>(type))
    return refuse() << "expected a ranked tensor";
  auto shaped = cast<ShapedType>(type);
  if (!getDType(shaped.getElementType()))
    return refuse() << "its element type is not supported";

  if (auto memref = dyn_cast<MemRefType>(type);
      memref && !memref.getLayout().isIdentity())
    return refuse() << "buffers must be dense";
  if (auto tensor = dyn_cast<RankedTensorType>(type)) {
    if (tensor.getEncoding() && !hasLayout(tensor) && !getImage(tensor))
      return refuse()
             << "its encoding is not a #smalti.layout or a #smalti.texture";
    shaped = getPhysicalType(tensor);
  }
  if (ImageAttr image = getImage(type);
      image &&
      (shaped.getRank() != image.getX() + image.getY() + image.getZ() + 1 ||
       shaped.getShape().back() != kTexelElements ||
       !isa<Float32Type, Float16Type>(shaped.getElementType())))
    return refuse() << "an image has its axes, and then 4 of f32 or f16";
  if (shaped.getRank() > SMALTI_MAX_RANK)
    return refuse() << "its rank is past the limit of " << +SMALTI_MAX_RANK;
  int64_t elements = 1;
  for (int64_t size : shaped.getShape())
    if (llvm::MulOverflow(elements, std::max<int64_t>(size, 1), elements) ||
        elements > kMaxElements)
      return refuse() << "it is past the limit of 2^44 elements";
  return success();
}

static LogicalResult checkArgument(BlockArgument argument) {
  auto function = cast<func::FuncOp>(argument.getOwner()->getParentOp());
  for (NamedAttribute attr :
       function_interface_impl::getArgAttrs(function, argument.getArgNumber()))
    if (attr.getName().strref().starts_with("smalti.") &&
        (attr.getName() != kWeightAttrName || argument.getType().isIndex()))
      return emitError(argument.getLoc())
             << "expected only '" << kWeightAttrName
             << "' of Smalti's attributes on an argument, and that on a tensor";
  if (argument.getType().isIndex())
    return success();
  if (failed(checkType(argument.getLoc(), argument.getType())))
    return failure();
  auto type = dyn_cast<RankedTensorType>(argument.getType());
  auto hidesSize = [&](int64_t dim) {
    return type.isDynamicDim(dim) && getLayout(type).getPadMultiple(dim) != 1;
  };
  if (!type || llvm::none_of(llvm::seq(type.getRank()), hidesSize))
    return success();
  for (Operation *user : argument.getUsers()) {
    auto dim = dyn_cast<tensor::DimOp>(user);
    int64_t asked = dim ? dim.getConstantIndex().value_or(-1) : -1;
    if (!isa<SizedOp, FormOp>(user) &&
        (asked < 0 || asked >= type.getRank() || hidesSize(asked)))
      return emitError(user->getLoc()) << "padding hides the run-time size of "
                                          "a blocked dimension of argument "
                                       << argument.getArgNumber()
                                       << "; state its sizes first, as in '%x "
                                          "= smalti.sized %argument [%size] : "
                                       << type << "'";
  }
  return success();
}

static bool isSupported(Operation *op) {
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return isa<IntegerAttr, FloatAttr, DenseIntOrFPElementsAttr>(
        constant.getValue());
  if (isa<tensor::DimOp, memref::DimOp>(op))
    return getConstantIntValue(op->getOperand(1)).has_value();
  return isa_and_present<SmaltiDialect, plan::PlanDialect>(op->getDialect()) ||
         isa<func::ReturnOp, affine::AffineApplyOp, memref::AllocOp>(op);
}

/// A device has what the reference has, and functions only of f32.
static LogicalResult checkBodies(Operation &form) {
  for (Region &region : form.getRegions()) {
    for (Operation &op : region.front().without_terminator()) {
      bool isFunction = isa<math::MathDialect>(op.getDialect()) &&
                        !isa<math::AbsFOp, math::FmaOp, math::RoundEvenOp>(op);
      if (!isa<ReduceOp>(op) &&
          (!reference::ScalarEvaluator::canRun(&op) ||
           (isFunction && !op.getResultTypes()[0].isF32())))
        return op.emitError() << "cannot compile '" << op.getName()
                              << "': Smalti has no such op on elements of "
                              << op.getResultTypes()[0];
    }
  }
  return success();
}

static LogicalResult checkFunction(func::FuncOp function) {
  if (!function.getBody().hasOneBlock())
    return function.emitError("cannot compile a function without a body of "
                              "exactly one block");
  for (Operation &op : function.front()) {
    if (!isSupported(&op))
      return op.emitError() << "cannot compile '" << op.getName() << "'";
    if (isa<FormOp>(op) && failed(checkBodies(op)))
      return failure();
    for (Type type : op.getResultTypes())
      if (isa<ShapedType>(type) && failed(checkType(op.getLoc(), type)))
        return failure();
  }
  for (BlockArgument argument : function.getArguments())
    if (failed(checkArgument(argument)))
      return failure();
  for (Type type : function.getResultTypes())
    if (failed(checkType(function.getLoc(), type)))
      return failure();
  return success();
}

namespace {
struct CheckProgram : smalti::impl::CheckProgramBase<CheckProgram> {
  void runOnOperation() override {
    for (Operation &op : *getOperation().getBody()) {
      if (auto function = dyn_cast<func::FuncOp>(op)) {
        if (failed(checkFunction(function)))
          signalPassFailure();
      } else if (!isa<plan::KernelOp>(op)) {
        op.emitError() << "cannot compile '" << op.getName()
                       << "' outside a func.func";
        signalPassFailure();
      }
    }
    markAllAnalysesPreserved();
  }
};
} // namespace

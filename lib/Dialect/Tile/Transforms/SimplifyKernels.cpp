#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Dialect/Smalti/IR/Smalti.h"
#include "smalti/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/FoldUtils.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

namespace smalti {
#define GEN_PASS_DEF_SIMPLIFYKERNELS
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;

static void simplify(plan::VariantOp variant) {
  IRRewriter rewriter(variant.getContext());
  {
    OperationFolder folder(variant.getContext());
    variant.walk([&](Operation *op) {
      if (isa<arith::ConstantOp>(op))
        folder.insertKnownConstant(op);
      else if (isa<arith::ArithDialect>(op->getDialect()))
        (void)folder.tryToFold(op);
    });
  }
  variant.walk([](scf::ForOp loop) { moveLoopInvariantCode(loop); });
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, variant);
  eraseDeadOps(variant);
}

namespace {
struct SimplifyKernels : smalti::impl::SimplifyKernelsBase<SimplifyKernels> {
  void runOnOperation() override {
    for (plan::VariantOp variant : plan::getVariants(getOperation()))
      if (variant.isTiled())
        simplify(variant);
  }
};
} // namespace

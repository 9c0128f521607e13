#include "smalti/Dialect/Smalti/IR/Quantization.h"
#include "smalti/Passes.h"

#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/TypeUtilities.h"

namespace smalti {
#define GEN_PASS_DEF_MATCHQUANTIZED
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;

/// The longest sum of products of 8-bit differences that cannot wrap in i32.
constexpr int64_t kMaxExactDepth = INT32_MAX / (255 * 255);

/// Replaces `op` with a copy that `change` has edited, if that is valid.
static MatmulOp tryChange(MatmulOp op, function_ref<void(MatmulOp)> change) {
  auto changed = cast<MatmulOp>(OpBuilder(op).clone(*op));
  change(changed);
  ScopedDiagnosticHandler quiet(op.getContext(),
                                [](Diagnostic &) { return success(); });
  if (failed(changed.verify())) {
    changed.erase();
    return op;
  }
  op.replaceAllUsesWith(changed.getResult());
  op.erase();
  return changed;
}

/// Whether integer sums would not wrap where float sums do not overflow.
static bool cannotWrap(MatmulOp op, DequantizeOp lhs, DequantizeOp rhs) {
  auto isByte = [](DequantizeOp operand) {
    Quantized value(operand.getSource(), operand.getFrom());
    Type element = value.getType().getElementType();
    return element.isInteger() && element.getIntOrFloatBitWidth() <= 8 &&
           (!value.zeroPoint ||
            value.zeroPoint.getType().getElementType() == element);
  };
  int64_t depth =
      std::max(op.getLhs().getType().getDimSize(op.getDepthDim(Side::Lhs)),
               op.getRhs().getType().getDimSize(op.getDepthDim(Side::Rhs)));
  return isByte(lhs) && isByte(rhs) && depth >= 0 && depth <= kMaxExactDepth;
}

static MatmulOp takeDequantizes(MatmulOp op) {
  auto lhs = op.getLhs().getDefiningOp<DequantizeOp>();
  auto rhs = op.getRhs().getDefiningOp<DequantizeOp>();
  // A weight that the program rounds more coarsely than the lhs stays so.
  if (!rhs || op.getRhsFrom() ||
      getElementTypeOrSelf(op.getLhs()) != rhs.getType().getElementType() ||
      !isa<FloatType>(rhs.getType().getElementType()))
    return op;
  auto takeRhs = [&](MatmulOp changed) {
    changed.getRhsMutable().assign(rhs.getSource());
    changed.getRhsFromMutable().assign(rhs.getFrom());
  };
  if (lhs && lhs.getType().getElementType().isF32() && cannotWrap(op, lhs, rhs))
    op = tryChange(op, [&](MatmulOp changed) {
      takeRhs(changed);
      changed.getLhsMutable().assign(lhs.getSource());
      changed.getLhsFromMutable().assign(lhs.getFrom());
    });
  return op.getRhsFrom() ? op : tryChange(op, takeRhs);
}

/// Other quantizes fuse as they stand, with every rounding kept.
static void takeQuantize(MatmulOp op) {
  auto quantize =
      op->hasOneUse() ? dyn_cast<QuantizeOp>(*op->user_begin()) : nullptr;
  if (!quantize || op.getTo() || !op.hasExactSums() ||
      !op.getType().getElementType().isF32())
    return;
  op->moveBefore(quantize);
  op = tryChange(op, [&](MatmulOp changed) {
    changed.getResult().setType(quantize.getType());
    changed.getToMutable().assign(quantize.getTo());
    changed.setConvention(quantize.getConvention());
    changed.setRangeAttr(quantize.getRangeAttr());
    changed.setOverflow(quantize.getOverflow());
  });
  if (op.getTo())
    IRRewriter(quantize).replaceOp(quantize, op);
}

/// Whether `value` means the same in any shape.
static bool isShapeless(const Quantized &value) {
  auto isScalar = [](Parameter parameter) {
    return !parameter ||
           (parameter.getType().getRank() == 0 && !parameter.blocks);
  };
  return !value.getType().getEncoding() && isScalar(value.scale) &&
         isScalar(value.zeroPoint);
}

/// A copy of the one-result `op` on `source`, which gives `shape`.
static Value cloneOn(OpBuilder &builder, Operation *op, Value source,
                     Type element, ArrayRef<int64_t> shape) {
  Operation *copy = builder.clone(*op);
  copy->setOperand(0, source);
  copy->getResult(0).setType(RankedTensorType::get(shape, element));
  return copy->getResult(0);
}

/// Has `op` reshape the stored elements, so that a dequantize before it or a
/// quantize after it meets the op that it can join.
static void reshapeStored(ReshapeOp op) {
  IRRewriter rewriter(op);
  ArrayRef<int64_t> shape = op.getType().getShape();
  auto dequantize = op.getSource().getDefiningOp<DequantizeOp>();
  auto quantize =
      op->hasOneUse() ? dyn_cast<QuantizeOp>(*op->user_begin()) : nullptr;
  if (dequantize &&
      isShapeless({dequantize.getSource(), dequantize.getFrom()})) {
    Value stored = dequantize.getSource();
    stored = cloneOn(rewriter, op, stored, getElementTypeOrSelf(stored), shape);
    rewriter.replaceOp(op, cloneOn(rewriter, dequantize, stored,
                                   op.getType().getElementType(), shape));
  } else if (quantize && quantize.getType().getShape() == shape &&
             isShapeless({quantize.getResult(), quantize.getTo()})) {
    rewriter.setInsertionPoint(quantize);
    Type element = quantize.getType().getElementType();
    Value stored = cloneOn(rewriter, quantize, op.getSource(), element,
                           op.getSource().getType().getShape());
    rewriter.replaceOp(quantize, cloneOn(rewriter, op, stored, element, shape));
    rewriter.eraseOp(op);
  }
}

namespace {
struct MatchQuantized : smalti::impl::MatchQuantizedBase<MatchQuantized> {
  void runOnOperation() override {
    SmallVector<ReshapeOp> reshapes;
    getOperation().walk([&](ReshapeOp op) { reshapes.push_back(op); });
    llvm::for_each(reshapes, reshapeStored);
    SmallVector<MatmulOp> products;
    getOperation().walk([&](MatmulOp op) { products.push_back(op); });
    for (MatmulOp op : products)
      if (MatmulOp taken = takeDequantizes(op); taken != op)
        takeQuantize(taken);
  }
};
} // namespace

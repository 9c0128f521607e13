#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Dialect/Tile/IR/Tile.h"
#include "smalti/Passes.h"
#include "smalti/Support/Expr.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace smalti {
#define GEN_PASS_DEF_EXPANDNIBBLES
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;

static Expr slice(Expr vector, int64_t first, int64_t count) {
  ImplicitLocOpBuilder &builder = vector.getBuilder();
  return {builder, builder.createOrFold<vector::ShuffleOp>(
                       vector, vector,
                       llvm::to_vector(llvm::seq(first, first + count)))};
}

static Expr reinterpret(Expr vector, int64_t lanes, unsigned width) {
  ImplicitLocOpBuilder &builder = vector.getBuilder();
  return {builder,
          vector::BitCastOp::create(
              builder, VectorType::get(lanes, builder.getIntegerType(width)),
              vector)};
}

/// `count` nibbles, a byte each, from the low or the high half of byte `first`.
static Value loadNibbles(Value memory, Expr first, bool startsHigh,
                         int64_t count) {
  ImplicitLocOpBuilder &builder = first.getBuilder();
  int64_t bytes = (startsHigh + count + 1) / 2;
  Expr pairs =
      Expr(builder, tile::LoadOp::create(
                        builder, VectorType::get(bytes, builder.getI8Type()),
                        memory, first, 1))
          .convert<arith::ExtUIOp>(builder.getI16Type());
  return slice(reinterpret((pairs | (pairs << 4)) & 0x0F0F, 2 * bytes, 8),
               startsHigh, count);
}

/// The inverse. Half a byte at either end may be another task's.
static void storeNibbles(Value memory, Expr first, bool startsHigh,
                         Expr nibbles) {
  ImplicitLocOpBuilder &builder = first.getBuilder();
  int64_t count = cast<VectorType>(Value(nibbles).getType()).getNumElements();
  auto storeHalf = [&](int64_t lane, int shift) {
    Expr nibble(builder, vector::ExtractOp::create(builder, nibbles, lane));
    tile::StoreBitsOp::create(builder, nibble << shift,
                              nibble.like(0xF << shift), memory,
                              first + ((startsHigh + lane) / 2));
  };
  if (startsHigh)
    storeHalf(0, 4);
  if (int64_t bytes = (count - startsHigh) / 2; bytes != 0) {
    Expr pairs = reinterpret(slice(nibbles, startsHigh, 2 * bytes), bytes, 16);
    tile::StoreOp::create(
        builder,
        (pairs | (pairs >> 4)).convert<arith::TruncIOp>(builder.getI8Type()),
        memory, first + int{startsHigh}, 1);
  }
  if ((count - startsHigh) % 2 != 0)
    storeHalf(count - 1, 0);
}

/// Calls `access` with the first byte of the op's elements and whether they
/// start in its high half, in a branch for each if that is not known.
template <typename AccessOp>
static SmallVector<Value>
forEachParity(ImplicitLocOpBuilder &builder, AccessOp op,
              function_ref<SmallVector<Value>(Expr, bool)> access) {
  Expr index(builder, op.getIndex());
  if (op.getScale() % 2 == 0)
    return access(index * (op.getScale() / 2), false);
  Expr offset = index * op.getScale();
  Expr first = offset >> 1;
  Value isOdd = (offset & 1).equals(1);
  auto branch = [&](bool startsHigh) {
    return [&, startsHigh](OpBuilder &, Location) {
      scf::YieldOp::create(builder, access(first, startsHigh));
    };
  };
  return scf::IfOp::create(builder, isOdd, branch(true), branch(false))
      .getResults();
}

static void expand(tile::LoadOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  SmallVector<Value> bytes =
      forEachParity(builder, op, [&](Expr first, bool startsHigh) {
        return SmallVector{loadNibbles(op.getMemory(), first, startsHigh,
                                       op.getType().getNumElements())};
      });
  IRRewriter(op).replaceOpWithNewOp<arith::TruncIOp>(op, op.getType(),
                                                     bytes[0]);
}

static void expand(tile::StoreOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Expr nibbles =
      Expr(builder, op.getValue()).convert<arith::ExtUIOp>(builder.getI8Type());
  forEachParity(builder, op, [&](Expr first, bool startsHigh) {
    storeNibbles(op.getMemory(), first, startsHigh, nibbles);
    return SmallVector<Value>();
  });
  op.erase();
}

namespace {
struct ExpandNibbles : smalti::impl::ExpandNibblesBase<ExpandNibbles> {
  void runOnOperation() override {
    for (plan::VariantOp variant : plan::getVariants(getOperation())) {
      variant.walk([](Operation *op) {
        if (auto load = dyn_cast<tile::LoadOp>(op);
            load && load.getType().getElementType().isInteger(4))
          expand(load);
        else if (auto store = dyn_cast<tile::StoreOp>(op);
                 store &&
                 store.getValue().getType().getElementType().isInteger(4))
          expand(store);
      });
    }
  }
};
} // namespace

#include "Lookup.h"

#include "smalti/Dialect/Tile/IR/Tile.h"
#include "smalti/Reference/ScalarEvaluator.h"
#include "smalti/Support/Expr.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace smalti;
using reference::ScalarEvaluator;

void smalti::tabulateIfCheaper(MapOp op, plan::TargetAttr target) {
  Region &region = op.getRegion();
  if (!target.has("avx2") || region.getNumArguments() != 1)
    return;
  Type from = region.getArgument(0).getType(),
       to = getYielded(region).getType();
  bool usesFloats =
      llvm::any_of(region.front().without_terminator(), [](Operation &inner) {
        return inner.getResult(0).getType().isF32();
      });
  if (from.getIntOrFloatBitWidth() > 8 || to.getIntOrFloatBitWidth() > 8 ||
      !usesFloats || !ScalarEvaluator::canRun(region))
    return;

  ScalarEvaluator evaluator = *ScalarEvaluator::create(region);
  // Past a 4-bit type's 16 values, a table that repeats costs nothing.
  SmallVector<int8_t> table;
  for (uint64_t bits : llvm::seq<uint64_t>(256))
    table.push_back(static_cast<int8_t>(
        evaluator(bits % (uint64_t{1} << from.getIntOrFloatBitWidth()))));
  region.getBlocks().clear();
  buildScalarRegion(
      region, op.getLoc(), from,
      [&](ImplicitLocOpBuilder &builder, ValueRange input) {
        Expr byte = Expr(builder, input[0])
                        .bits()
                        .convert<arith::ExtUIOp>(builder.getI8Type());
        return Expr(builder, tile::LookupOp::create(builder, byte, table))
            .convert<arith::TruncIOp>(
                builder.getIntegerType(to.getIntOrFloatBitWidth()))
            .bitcast(to);
      });
}

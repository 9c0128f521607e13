#include "Fusion.h"
#include "smalti/Dialect/Smalti/Transforms/Stages.h"
#include "smalti/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace smalti {
#define GEN_PASS_DEF_FUSEMAPS
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;

/// A constant or a plain copy costs nothing to do again. Anything else is
/// better stored if it has other users, or if it can be done ahead of the calls
/// and does not take more memory for that.
static bool isWorthFusing(MapOp producer, MapOp consumer) {
  if (producer.getInputs().empty() || isIdentity(producer.getRegion()))
    return true;
  return llvm::all_equal(producer->getUsers()) &&
         (getStage(producer.getResult()) == getStage(consumer.getResult()) ||
          (widens(producer.getRegion()) &&
           producer.getStaticSizes() == consumer.getStaticSizes()));
}

/// Replaces `consumer` by a map that computes its input `position` itself.
static MapOp fuse(MapOp consumer, unsigned position) {
  FormOp form = consumer;
  Body own = Body::of(consumer);
  bool isSeed = consumer.getRandom() && position + 1 == own.inputs.size();
  std::optional<Body> produced = findProducerBody(form, position);
  auto producer = own.inputs[position].tensor.getDefiningOp<MapOp>();
  if (isSeed || !produced || !isWorthFusing(producer, consumer))
    return nullptr;
  FusedBody body(*produced, own, own.inputs[position]);
  if (!body.fits(form, own.inputs.size(), form.getStaticSizes()))
    return nullptr;

  requireFit(producer, form, position);
  SmallVector<AffineMap> maps = body.getMaps();
  maps.push_back(form.getMaps().back());
  IRRewriter rewriter(consumer);
  auto fused = MapOp::create(
      rewriter, consumer.getLoc(), consumer.getType(), body.getTensors(),
      form.getSizes(), maps,
      [&](ImplicitLocOpBuilder &builder, ValueRange arguments) {
        return body.build(builder, arguments);
      },
      consumer.getRandom());
  fused.setPaddingAttr(consumer.getPaddingAttr());
  fused.setMaximum(consumer.getMaximum());
  fused.setNeededFromAttr(consumer.getNeededFromAttr());
  rewriter.replaceOp(consumer, fused);
  if (producer->use_empty())
    producer.erase();
  return fused;
}

static void fuseChain(MapOp map) {
  for (unsigned position = 0; position < map.getInputs().size();) {
    MapOp fused = fuse(map, position);
    map = fused ? fused : map;
    position = fused ? 0 : position + 1;
  }
  // Reorders that cancel leave a copy.
  if (SmallVector<OpFoldResult> same; succeeded(map->fold(same)))
    IRRewriter(map).replaceOp(map, cast<Value>(same.front()));
}

namespace {
struct FuseMaps : smalti::impl::FuseMapsBase<FuseMaps> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      // What follows a product goes into its epilogue before the next product
      // can take it for an operand's.
      for (MapOp map : llvm::make_early_inc_range(function.getOps<MapOp>()))
        fuseChain(map);
      for (MapOp map : llvm::make_early_inc_range(function.getOps<MapOp>()))
        fuseIntoEpilogue(map);
      llvm::for_each(function.getOps<ContractionOp>(), fuseIntoFactors);
      eraseDeadOps(function);
    }
  }
};
} // namespace

#include "LiftConstants.h"

#include "smalti/Dialect/Smalti/Transforms/Sizes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace smalti;

/// Fewer products compile quickly enough, and a constant may run faster.
static constexpr size_t kManyProducts = 4;

static SmallVector<arith::ConstantOp> listFloats(ContractionOp op) {
  return llvm::filter_to_vector(
      op.getEpilogue().getOps<arith::ConstantOp>(),
      [](arith::ConstantOp constant) { return constant.getType().isF32(); });
}

static std::string printWithoutFloats(ContractionOp op) {
  OwningOpRef<ContractionOp> copy = op.clone();
  for (arith::ConstantOp constant : listFloats(*copy))
    constant.setValueAttr(FloatAttr::get(constant.getType(), 0));
  std::string text;
  llvm::raw_string_ostream stream(text);
  copy->print(stream, OpPrintingFlags().printGenericOpForm().useLocalScope());
  return text;
}

static void lift(ContractionOp op, arith::ConstantOp constant) {
  ImplicitLocOpBuilder builder(constant.getLoc(), op);
  Type type = constant.getType();
  op.getEpilogueInputsMutable().append(Value(arith::ConstantOp::create(
      builder, DenseElementsAttr::get(RankedTensorType::get({}, type),
                                      Attribute(constant.getValue())))));
  FormOp form = op;
  SmallVector<AffineMap> maps = form.getMaps();
  maps.insert(maps.end() - 1, AffineMap::get(op.getRank(), 0, op.getContext()));
  form.setMaps(maps);
  IRRewriter(constant).replaceOp(
      constant, op.getEpilogue().addArgument(type, op.getLoc()));
}

static bool isFull(ContractionOp op) {
  return countKernelArguments(op, SmallVector<Value>(op->getOperands())) >=
         kMaxKernelArguments;
}

void smalti::liftConstants(func::FuncOp function) {
  llvm::StringMap<SmallVector<ContractionOp>> families;
  for (ContractionOp op : function.getOps<ContractionOp>())
    families[printWithoutFloats(op)].push_back(op);

  for (const auto &entry : families) {
    ArrayRef<ContractionOp> family = entry.getValue();
    if (family.size() < kManyProducts)
      continue;
    auto floats = llvm::map_to_vector<0>(family, listFloats);
    for (size_t number : llvm::seq(floats.front().size())) {
      auto getValue = [&](auto own) { return own[number].getValue(); };
      if (llvm::any_of(family, isFull) ||
          llvm::all_equal(llvm::map_range(floats, getValue)))
        continue;
      for (auto [op, own] : llvm::zip_equal(family, floats))
        lift(op, own[number]);
    }
  }
}

#include "LoneProduct.h"

#include "smalti/Dialect/Smalti/Transforms/Stages.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Support/DebugStringHelper.h"

using namespace smalti;

static Value addCopy(OpBuilder &builder, func::FuncOp function,
                     ContractionOp original, ArrayRef<int64_t> sizes) {
  auto op = cast<ContractionOp>(builder.clone(*original));
  FormOp form = op;
  SmallVector<AffineMap> maps = form.getMaps();
  maps.pop_back_n(op.getEpilogueInputs().size() + 1);
  op.getEpilogueInputsMutable().clear();
  op.getDynamicSizesMutable().clear();
  op.setStaticSizes(sizes);

  for (auto [index, input] : llvm::enumerate(op->getOpOperands())) {
    auto type = cast<RankedTensorType>(input.get().getType());
    SmallVector<int64_t> shape =
        form.getInputLayout(index).getPhysicalShape(sizes);
    NamedAttrList attributes;
    if (getStage(input.get()) != Stage::Call)
      attributes.append(kWeightAttrName, builder.getUnitAttr());
    unsigned number = function.getNumArguments();
    (void)function.insertArgument(number, type.clone(shape),
                                  attributes.getDictionary(op.getContext()),
                                  op.getLoc());
    input.set(function.getArgument(number));
  }

  maps.push_back(
      builder.getMultiDimIdentityMap(op.getRank()).dropResult(op.getDimK()));
  form.setMaps(maps);
  Type sum = op.getSumType();
  op.getResult().setType(RankedTensorType::get(sizes.drop_back(), sum));
  Region identity;
  buildScalarRegion(identity, op.getLoc(), sum, buildIdentity);
  op.getEpilogue().takeBody(identity);
  return op;
}

std::string smalti::isolateProduct(ContractionOp op, const ProblemSize &size,
                                   int64_t copies) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(op.getLoc());
  (*module)->setAttr(plan::kTargetAttrName, plan::getTarget(op));
  OpBuilder builder(module->getBodyRegion());
  auto function = func::FuncOp::create(builder, op.getLoc(), "main",
                                       builder.getFunctionType({}, {}));
  builder.setInsertionPointToStart(function.addEntryBlock());

  SmallVector<int64_t> sizes(op.getStaticSizes());
  sizes[op.getDimM()] = size.m;
  SmallVector<Value> results;
  while (std::ssize(results) < copies)
    results.push_back(addCopy(builder, function, op, sizes));
  func::ReturnOp::create(builder, op.getLoc(), results);
  function.setType(builder.getFunctionType(function.getArgumentTypes(),
                                           ValueRange(results).getTypes()));
  return debugString(*module);
}

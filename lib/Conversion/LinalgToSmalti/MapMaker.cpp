#include "MapMaker.h"

#include "smalti/Support/Expr.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace smalti;

/// How long a chain of scalar ops outside a body may be.
static constexpr unsigned kMaxDepth = 256;

MapMaker::MapMaker(ImplicitLocOpBuilder &builder, Operation *op,
                   ArrayRef<OpFoldResult> sizes)
    : builder(builder), op(op), sizes(sizes),
      body(op->getLoc(), op->getContext()) {
  body.createBlock(&region);
}

Value MapMaker::read(Value tensor, AffineMap map) {
  if (!Layout::fromMap(map)) {
    refuse(op)
        << "each axis of its maps must be one loop, a block of one, or 0";
    return nullptr;
  }
  tensors.push_back(tensor);
  maps.push_back(map);
  return region.addArgument(getScalarType(tensor.getType()), op->getLoc());
}

Value MapMaker::getIota(OpFoldResult size, unsigned bits) {
  auto [shape, dynamic] = decomposeMixedValues({size});
  return IotaOp::create(
      builder, RankedTensorType::get(shape, builder.getIntegerType(bits)),
      dynamic.empty() ? Value() : dynamic.front());
}

/// From 32 bits where those should do, as not every GPU has more.
Value MapMaker::readIndex(unsigned loop) {
  bool isLong = getConstantIntValue(sizes[loop]).value_or(0) > INT32_MAX;
  Value number =
      read(getIota(sizes[loop], isLong ? 64 : 32),
           AffineMap::get(sizes.size(), 0, builder.getAffineDimExpr(loop)));
  return Expr(body, number).convert<arith::ExtUIOp>(body.getI64Type());
}

/// A size is the last of the numbers up to it.
Value MapMaker::readSize(Value size) {
  Value numbers = getIota(
      affine::makeComposedFoldedAffineApply(
          builder, op->getLoc(), builder.getAffineSymbolExpr(0) + 1, {size}),
      64);
  return read(
      SliceOp::create(builder, numbers, OpFoldResult(size),
                      OpFoldResult(builder.getIndexAttr(1)), int64_t{1}),
      AffineMap::get(sizes.size(), 0, builder.getAffineConstantExpr(0)));
}

std::pair<Value, AffineMap> MapMaker::tabulate(Value index) {
  MapMaker own(builder, op, sizes);
  auto cast = index.getDefiningOp<arith::IndexCastOp>();
  Value value = own.translate(
      cast && cast.getIn().getType().isInteger(32) ? cast.getIn() : index);
  if (!value)
    return {};
  if (auto argument = dyn_cast<BlockArgument>(value))
    return {own.tensors[argument.getArgNumber()],
            own.maps[argument.getArgNumber()]};

  SmallVector<unsigned> loops;
  Sizes used;
  llvm::SmallBitVector unused(sizes.size(), true);
  if (!own.maps.empty())
    unused = getUnusedDimsBitVector(own.maps);
  for (auto [dim, size] : llvm::enumerate(sizes)) {
    if (unused[dim])
      continue;
    loops.push_back(dim);
    used.push_back(size);
  }
  for (AffineMap &map : own.maps)
    map = compressDims(map, unused);
  own.sizes = used;
  return {own.finish(RankedTensorType::get(decomposeMixedValues(used).first,
                                           value.getType()),
                     builder.getMultiDimIdentityMap(used.size()), value),
          AffineMap::getMultiDimMapWithTargets(sizes.size(), loops,
                                               op->getContext())};
}

/// An axis that a loop or a constant indexes is sliced, and any other gathered.
Value MapMaker::readElement(tensor::ExtractOp extract) {
  Value tensor = extract.getTensor();
  if (extract.getTensor().getType().getEncoding() ||
      op->isAncestor(tensor.getParentBlock()->getParentOp())) {
    refuse(extract) << "its tensor must be a plain one, from before the op";
    return nullptr;
  }
  Sizes shape = getSizes(builder, tensor), taken = shape,
        starts(shape.size(), builder.getIndexAttr(0));
  SmallVector<AffineExpr> axes(shape.size());
  for (auto [index, start, size, axis] :
       zip_equal(extract.getIndices(), starts, taken, axes)) {
    if (auto loop = index.getDefiningOp<linalg::IndexOp>()) {
      size = sizes[loop.getDim()];
      axis = builder.getAffineDimExpr(loop.getDim());
    } else if (std::optional<int64_t> constant = getConstantIntValue(index)) {
      start = builder.getIndexAttr(*constant);
      size = builder.getIndexAttr(1);
      axis = builder.getAffineConstantExpr(0);
    }
  }
  if (taken != shape || !llvm::all_of(starts, isZeroInteger))
    tensor = SliceOp::create(builder, tensor, starts, taken,
                             SmallVector<int64_t>(shape.size(), 1));
  for (int64_t axis : llvm::reverse(llvm::seq(std::ssize(shape)))) {
    if (axes[axis])
      continue;
    auto [indices, map] = tabulate(extract.getIndices()[axis]);
    if (!indices)
      return nullptr;
    tensor = GatherOp::create(builder, tensor, indices, axis);
    axes = replaceAxis(axes, axis, map.getResults());
  }
  return read(tensor, AffineMap::get(sizes.size(), 0, axes, op->getContext()));
}

Value MapMaker::translateOperand(OpOperand &operand, unsigned depth) {
  auto loops = cast<linalg::LinalgOp>(op);
  return loops.isScalar(&operand)
             ? translateOne(operand.get(), depth + 1)
             : read(operand.get(), loops.getMatchingIndexingMap(&operand));
}

Value MapMaker::translateOne(Value scalar, unsigned depth) {
  if (Value done = translated.lookupOrNull(scalar))
    return done;
  Operation *step = scalar.getDefiningOp();
  bool isInside = scalar.getParentBlock()->getParentOp() == op;
  Value value;
  if (isInside && !step) {
    value = translateOperand(*cast<linalg::LinalgOp>(op).getMatchingOpOperand(
                                 cast<BlockArgument>(scalar)),
                             depth);
  } else if (auto loop = dyn_cast_if_present<linalg::IndexOp>(step)) {
    value = readIndex(loop.getDim());
  } else if (!isInside && scalar.getType().isIndex() &&
             !getConstantIntValue(scalar) &&
             !isa_and_present<arith::IndexCastOp>(step)) {
    value = readSize(scalar);
  } else if (!step || depth > kMaxDepth) {
    refuse(op) << "a scalar must come from constants, sizes and the elements "
                  "of tensors, in at most "
               << kMaxDepth << " steps";
  } else if (auto extract = dyn_cast<tensor::ExtractOp>(step)) {
    value = readElement(extract);
  } else {
    SmallVector<Value> operands;
    for (Value operand : step->getOperands())
      if (!operands.emplace_back(translateOne(operand, depth + 1)))
        return nullptr;
    body.setLoc(step->getLoc());
    value = raiseScalar(body, step, operands);
  }
  translated.map(scalar, value);
  return value;
}

Value MapMaker::translate(Value scalar) {
  Block *block = scalar.getParentBlock();
  if (block->getParentOp() != op)
    return translateOne(scalar, 0);
  // In order, so that a long body takes no deep recursion.
  DenseSet<Value> sources = findSources(scalar, [](Value value) {
    return bool(value.getDefiningOp<tensor::ExtractOp>());
  });
  SmallVector<Value> values(block->getArguments());
  for (Operation &step : *block)
    llvm::append_range(values, step.getResults());
  for (Value value : values)
    if (sources.contains(value) && !translateOne(value, 0))
      return nullptr;
  return translated.lookup(scalar);
}

Value MapMaker::finish(Type type, AffineMap resultMap, Value yielded,
                       ArrayRef<int64_t> rows) {
  if (!yielded)
    return nullptr;
  YieldOp::create(body, yielded);
  maps.push_back(resultMap);
  auto map =
      MapOp::create(builder, type, tensors, sizes, maps,
                    [&](ImplicitLocOpBuilder &own, ValueRange arguments) {
                      return inlineScalarRegion(own, region, arguments);
                    });
  if (!rows.empty())
    map.setRows(rows);
  eraseDeadOps(map);
  return succeeded(map.verifyRegions()) ? map.getResult() : Value();
}

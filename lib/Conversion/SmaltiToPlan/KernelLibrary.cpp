#include "KernelLibrary.h"

#include "smalti/Dialect/Smalti/Transforms/Sizes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace smalti;

AffineExpr SymbolicSizes::get(OpFoldResult size) const {
  if (auto value = dyn_cast<Value>(size))
    return values.lookup(value);
  return getAffineConstantExpr(*getConstantIntValue(size), size.getContext());
}

Extents SymbolicSizes::get(ArrayRef<OpFoldResult> mixed) const {
  return llvm::map_to_vector(mixed,
                             [&](OpFoldResult size) { return get(size); });
}

MemRefType smalti::getBufferType(Type tensor) {
  auto type = cast<RankedTensorType>(tensor);
  return MemRefType::get(type.getShape(), type.getElementType(), AffineMap(),
                         getImage(type));
}

Value smalti::materialize(ImplicitLocOpBuilder &builder, AffineExpr size,
                          ValueRange symbols) {
  return getValueOrCreateConstantIndexOp(
      builder, builder.getLoc(),
      affine::makeComposedFoldedAffineApply(
          builder, builder.getLoc(), AffineMap::get(0, symbols.size(), size),
          getAsOpFoldResult(symbols)));
}

/// Such a dividend might not fit a GPU's index where the quotient does.
static bool dividesProduct(AffineExpr size) {
  bool found = false;
  size.walk([&](AffineExpr part) {
    if (auto binary = dyn_cast<AffineBinaryOpExpr>(part);
        binary && part.getKind() > AffineExprKind::Mul)
      binary.getLHS().walk([&](AffineExpr term) {
        found |=
            term.getKind() == AffineExprKind::Mul &&
            !isa<AffineConstantExpr>(cast<AffineBinaryOpExpr>(term).getRHS());
      });
  });
  return found;
}

namespace {

/// Copies a form into a new kernel, which takes only the tensors and symbols
/// that it uses, in the order in which it meets them.
class Outliner {
public:
  /// With `takesSymbols`, the kernel works its sizes out itself, and so knows
  /// what divides them. Otherwise it takes each whole.
  Outliner(Location loc, const SymbolicSizes &sizes, bool takesSymbols)
      : builder(loc, loc.getContext()), sizes(sizes),
        takesSymbols(takesSymbols) {}

  KernelUse outline(FormOp op, const Part &part) {
    use.kernel =
        plan::KernelOp::create(builder, isa<MapOp>(op) ? "map" : "matmul",
                               builder.getFunctionType({}, {}),
                               /*product_sizes=*/nullptr);
    builder.createBlock(&use.kernel.getVariants());
    auto variant = plan::VariantOp::create(builder, TypeRange(), ValueRange());
    body = builder.createBlock(&variant.getRegion());
    Extents loops = renumber(sizes.get(op.getSizes())), place = part.place;
    plan::YieldOp::create(builder, copy(op));
    place = renumber(place);

    auto toMap = [&](const Extents &exprs) {
      return AffineMap::get(0, use.sizes.size(), exprs, op.getContext());
    };
    if (isa<ContractionOp>(op))
      use.kernel.setProductSizes(toMap(loops));
    if (part.whole)
      variant.setPart(toMap(place));
    use.kernel.setFunctionType(builder.getFunctionType(
        llvm::map_to_vector(body->getArgumentTypes(),
                            [](Type type) {
                              return type.isIndex() ? type
                                                    : getBufferType(type);
                            }),
        getBufferType(part.whole ? part.whole.getType() : op.getResultType())));
    return use;
  }

private:
  void addSize(AffineExpr size) {
    if (!renumbered
             .try_emplace(size, builder.getAffineSymbolExpr(use.sizes.size()))
             .second)
      return;
    use.sizes.push_back(size);
    body->addArgument(builder.getIndexType(), builder.getLoc());
  }

  Extents renumber(Extents exprs) {
    for (AffineExpr &expr : exprs) {
      if (takesSymbols && !dividesProduct(expr))
        expr.walk([&](AffineExpr term) {
          if (isa<AffineSymbolExpr>(term))
            addSize(term);
        });
      else if (!isa<AffineConstantExpr>(expr))
        addSize(expr);
      expr = expr.replace(renumbered);
    }
    return exprs;
  }

  Value getValue(AffineExpr size) {
    size = renumber({size}).front();
    return materialize(builder, size,
                       body->getArguments().take_back(use.sizes.size()));
  }

  /// A window needs the sizes of what it looks at, which no loop may give.
  Value getOperand(Value operand, bool isInWindow) {
    auto type = dyn_cast<RankedTensorType>(operand.getType());
    if (!type)
      return getValue(sizes.get(operand));
    if (isWindow(operand))
      return copy(operand.getDefiningOp());
    size_t number = llvm::find(use.tensors, operand) - use.tensors.begin();
    if (number == use.tensors.size()) {
      body->insertArgument(number, type, builder.getLoc());
      use.tensors.push_back(operand);
    }
    Value argument = body->getArgument(number);
    if (!isInWindow)
      return argument;
    SmallVector<Value> dynamic;
    for (auto [axis, size] : llvm::enumerate(sizes.shapes.at(operand)))
      if (type.isDynamicDim(axis))
        dynamic.push_back(getValue(size));
    return SizedOp::create(builder, argument, dynamic);
  }

  Value copy(Operation *op) {
    SmallVector<Value> operands =
        llvm::map_to_vector(op->getOperands(), [&](Value operand) {
          return getOperand(operand, !isa<FormOp>(op));
        });
    Operation *own = builder.clone(*op);
    own->setOperands(operands);
    return own->getResult(0);
  }

  ImplicitLocOpBuilder builder;
  const SymbolicSizes &sizes;
  bool takesSymbols;
  KernelUse use;
  Block *body = nullptr;
  DenseMap<AffineExpr, AffineExpr> renumbered;
};

} // namespace

KernelUse KernelLibrary::getKernel(FormOp op, const SymbolicSizes &sizes,
                                   const Part &part) {
  KernelUse use =
      Outliner(op.getLoc(), sizes, /*takesSymbols=*/true).outline(op, part);
  if (use.tensors.size() + use.sizes.size() > kMaxKernelArguments) {
    use.kernel.erase();
    use =
        Outliner(op.getLoc(), sizes, /*takesSymbols=*/false).outline(op, part);
  }
  std::string text;
  llvm::raw_string_ostream stream(text);
  use.kernel.print(stream, OpPrintingFlags().printGenericOpForm());
  auto [entry, isNew] = kernels.try_emplace(text, use.kernel);
  if (!isNew) {
    std::exchange(use.kernel, entry->second).erase();
    return use;
  }
  use.kernel.setSymName(
      (use.kernel.getSymName() + "_" + Twine(kernels.size() - 1)).str());
  symbols.insert(use.kernel, op->getParentOp()->getIterator());
  return use;
}

#include "Windows.h"

#include "smalti/Dialect/Smalti/Transforms/Sizes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"

using namespace smalti;

namespace {
/// A place along one axis of a tensor: `start`, plus `step` for each count of a
/// loop's digit or of a picked index.
struct Position {
  Layout::Factor digit;
  /// How many counts there are.
  Index count;
  Index start = 0;
  int64_t step = 1;
  std::optional<View> picker = std::nullopt;
};
using Positions = SmallVector<Position, 0>;
} // namespace

FailureOr<Index> KernelArguments::getIndex(OpFoldResult size) const {
  if (std::optional<int64_t> constant = getConstantIntValue(size))
    return Index(*constant);
  auto value = cast<Value>(size);
  if (auto argument = dyn_cast<BlockArgument>(value))
    return Index(getAffineSymbolExpr(argument.getArgNumber() - inputCount,
                                     value.getContext()));
  auto apply = value.getDefiningOp<affine::AffineApplyOp>();
  if (!apply)
    return emitError(value.getLoc(), "expected a size to be an affine.apply");
  SmallVector<AffineExpr> operands;
  for (Value operand : apply.getOperands()) {
    FailureOr<Index> index = getIndex(operand);
    if (failed(index))
      return failure();
    operands.push_back(index->getExpr(value.getContext()));
  }
  return Index(substitute(apply.getMap(), operands));
}

static Positions getPositions(const Layout &layout, ArrayRef<Index> sizes) {
  Positions positions;
  for (Layout::Factor digit : layout.getFactors())
    positions.push_back({digit, countDigits(digit, sizes)});
  return positions;
}

/// A window on row-major `memory` of `shape`.
static View look(Value memory, Type tensor, ArrayRef<Index> shape,
                 const Positions &positions) {
  View view{memory, getScalarType(tensor), 0, {}};
  view.isWindow = true;
  for (auto [position, extent] : zip(reverse(positions), reverse(shape))) {
    Index stride = view.capacity * position.step;
    view.base = view.base + (position.start * view.capacity);
    if (position.picker)
      view.picks.push_back({{*position.picker}, position.count, stride});
    else if (position.count != 1)
      view.axes.insert(view.axes.begin(),
                       {position.digit, position.count, stride});
    view.capacity = view.capacity * extent;
  }
  return view;
}

namespace {

/// Follows a window down to the buffer under it.
class WindowReader {
public:
  explicit WindowReader(const KernelArguments &arguments)
      : arguments(arguments) {}

  FailureOr<View> read(Value tensor, Positions positions) {
    View view = find(tensor, std::move(positions));
    if (!isValid)
      return failure();
    return view;
  }

private:
  Indices get(ArrayRef<OpFoldResult> sizes) {
    return llvm::map_to_vector(sizes, [&](OpFoldResult size) {
      FailureOr<Index> index = arguments.getIndex(size);
      isValid &= succeeded(index);
      return index.value_or(Index());
    });
  }

  Indices getShape(Value tensor) {
    if (auto slice = tensor.getDefiningOp<SliceOp>())
      return get(slice.getSizes());
    if (auto iota = tensor.getDefiningOp<IotaOp>())
      return get(iota.getSize());
    if (auto gather = tensor.getDefiningOp<GatherOp>()) {
      Indices shape = getShape(gather.getSource());
      return replaceAxis(shape, gather.getAxis(),
                         getShape(gather.getIndices()));
    }
    auto type = cast<ShapedType>(tensor.getType());
    auto sized = tensor.getDefiningOp<SizedOp>();
    if (sized && isa<BlockArgument>(sized.getSource()))
      return get(
          getMixedValues(type.getShape(), sized.getSizes(), type.getContext()));
    emitError(tensor.getLoc(),
              "expected a window on a 'smalti.sized' argument");
    isValid = false;
    return Indices(type.getRank());
  }

  View find(Value tensor, Positions positions) {
    if (auto slice = tensor.getDefiningOp<SliceOp>()) {
      for (auto [position, start, step] : llvm::zip_equal(
               positions, get(slice.getStarts()), slice.getSteps())) {
        position.start = start + (position.start * step);
        position.step *= step;
      }
      return find(slice.getSource(), positions);
    }
    if (auto gather = tensor.getDefiningOp<GatherOp>()) {
      auto *first = positions.begin() + gather.getAxis(),
           *last = first + gather.getIndices().getType().getRank();
      Position picked{.digit = {},
                      .count = getShape(gather.getSource())[gather.getAxis()],
                      .picker =
                          find(gather.getIndices(), Positions(first, last))};
      positions.insert(positions.erase(first, last), picked);
      return find(gather.getSource(), positions);
    }
    Indices shape = getShape(tensor);
    Value memory;
    if (auto sized = tensor.getDefiningOp<SizedOp>(); sized && isValid)
      memory = arguments.tiled.getArgument(
          cast<BlockArgument>(sized.getSource()).getArgNumber());
    return look(memory, tensor.getType(), shape, positions);
  }

  const KernelArguments &arguments;
  bool isValid = true;
};

} // namespace

FailureOr<View> KernelArguments::getView(Value tensor, const Layout &layout,
                                         ArrayRef<Index> sizes) const {
  if (auto argument = dyn_cast<BlockArgument>(tensor))
    return View::get(tiled.getArgument(argument.getArgNumber()),
                     cast<ShapedType>(tensor.getType()), layout, sizes);
  return WindowReader(*this).read(tensor, getPositions(layout, sizes));
}

FailureOr<View> KernelArguments::getOutput(FormOp op, AffineMapAttr part,
                                           ArrayRef<Index> sizes) const {
  Value memory = tiled.getArgument(inputCount);
  if (!part)
    return View::get(memory, op.getResultType(), op.getResultLayout(), sizes);
  Positions positions = getPositions(op.getResultLayout(), sizes);
  Indices numbers(llvm::map_range(part.getValue().getResults(),
                                  [](AffineExpr expr) { return Index(expr); }));
  if (!isa<MapOp>(op) || numbers.size() != 2 * positions.size())
    return op.emitOpError("must be a map, with a start and a size in 'part' "
                          "for each axis of its result");
  for (auto [position, start] : llvm::zip(positions, numbers))
    position.start = start;
  return look(memory, op.getResultType(),
              ArrayRef(numbers).take_back(positions.size()), positions);
}

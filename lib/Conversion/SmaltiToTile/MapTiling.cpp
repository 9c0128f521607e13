#include "MapTiling.h"

#include <numeric>

using namespace smalti;
using Axis = View::Axis;

SmallVector<View *> smalti::listViews(Operands &operands) {
  SmallVector<View *> views(llvm::make_pointer_range(operands.inputs));
  views.push_back(&operands.output);
  for (size_t i = 0; i < views.size(); ++i)
    for (View::Pick &pick : views[i]->picks)
      views.push_back(pick.indices.data());
  return views;
}

static size_t countAxes(const View &view, int dim) {
  return llvm::count_if(view.axes,
                        [&](const Axis &axis) { return axis.dim == dim; });
}

/// Whether `outer` just continues `inner` in the view, or neither moves it.
static bool continues(const View &view, int outer, int inner, Index innerSize) {
  if (countAxes(view, outer) == 0)
    return countAxes(view, inner) == 0;
  const Axis *axis =
      llvm::find_if(view.axes, [&](const Axis &at) { return at.dim == outer; });
  const Axis *next = axis + 1;
  return countAxes(view, outer) == 1 && axis->isOuter() && axis->divisor == 1 &&
         next != view.axes.end() && next->dim == inner && next->isOuter() &&
         innerSize.isMultipleOf(next->divisor) &&
         (!view.isWindow || (countAxes(view, inner) == 1 &&
                             axis->stride == next->stride * next->extent));
}

static bool collapse(Operands &operands, int outer, int inner) {
  Index &outerSize = operands.sizes[outer], &innerSize = operands.sizes[inner];
  SmallVector<View *> views = listViews(operands);
  if (outer == inner || outerSize == 1 || innerSize == 1 ||
      outerSize != operands.padded[outer] ||
      innerSize != operands.padded[inner] ||
      !llvm::all_of(views, [&](const View *view) {
        return !view->isImage && continues(*view, outer, inner, innerSize);
      }))
    return false;

  for (View *view : views) {
    Axis *axis = llvm::find_if(view->axes,
                               [&](const Axis &at) { return at.dim == outer; });
    if (axis == view->axes.end())
      continue;
    axis[1].extent = axis[1].extent * outerSize;
    view->axes.erase(axis);
  }
  operands.padded[inner] = innerSize = innerSize * outerSize;
  operands.padded[outer] = outerSize = 1;
  return true;
}

void smalti::collapseLoops(Operands &operands,
                           function_ref<bool(int, int)> mayMerge) {
  int rank = static_cast<int>(operands.sizes.size());
  for (bool changed = true; changed;) {
    changed = false;
    for (int outer : llvm::seq(rank))
      for (int inner : llvm::seq(rank))
        changed |= mayMerge(outer, inner) && collapse(operands, outer, inner);
  }
}

/// How much of an axis to take for a run `wanted` long: a power of two, a
/// divisor of a block, or all of it if that is not much more.
static int64_t takeOfAxis(const Axis &axis, int64_t wanted) {
  auto taken = static_cast<int64_t>(llvm::bit_ceil<uint64_t>(wanted));
  if (!axis.extent.isConstant())
    return taken;
  int64_t extent = axis.extent.getConstant();
  if (extent < 2 * wanted)
    return std::max<int64_t>(extent, 1);
  while (!axis.isOuter() && extent % taken != 0)
    --taken;
  return taken;
}

/// Grows `box` until it holds a run of `length` elements of `view`.
static void coverRun(const Operands &operands, const View &view, int64_t length,
                     Shape &box) {
  for (const Axis &axis : llvm::reverse(view.axes)) {
    if (length <= 1 || axis.dim == Layout::kNoDim)
      return;
    int64_t taken = takeOfAxis(axis, length);
    int64_t &extent = box[axis.dim];
    extent = std::lcm(extent, axis.divisor * taken);
    if (Index end = operands.padded[axis.dim]; end.isConstant())
      extent = std::min(extent, end.getConstant());
    if (axis.extent != taken)
      return;
    length = llvm::divideCeilSigned(length, taken);
  }
}

bool smalti::isFullSize(const Operands &operands, const View &view) {
  return llvm::all_of(llvm::enumerate(operands.sizes), [&](auto loop) {
    return loop.value() == 1 || llvm::any_of(view.axes, [&](const Axis &axis) {
             return axis.dim == static_cast<int>(loop.index()) &&
                    axis.divisor == 1;
           });
  });
}

Shape smalti::growBox(const Operands &operands, const Shape &unit,
                      int64_t runBytes, int64_t maxElements) {
  struct Wish {
    const View *view;
    int64_t bytes;
  };
  SmallVector<Wish> wishes;
  for (const View &input : operands.inputs)
    if (isFullSize(operands, input))
      wishes.push_back({&input, runBytes});
  wishes.push_back({&operands.output, runBytes});

  // In elements. Runs longer than a few cache lines are for a prefetcher's
  // sake, and a wide tensor gains more from them than a narrow one.
  auto getLength = [&](const Wish &wish) {
    auto bits = static_cast<double>(wish.view->getElementBits());
    return static_cast<double>(wish.bytes) /
           (runBytes > 1024 ? bits * bits : bits);
  };
  while (true) {
    Shape box = unit;
    for (auto [view, bytes] : wishes)
      coverRun(operands, *view, 8 * bytes / view->getElementBits(), box);
    int64_t elements = 1;
    for (auto [extent, step] : llvm::zip_equal(box, unit)) {
      extent = llvm::alignTo(extent, step);
      elements = std::min(elements, maxElements + 1) * extent;
    }
    // Of equals, inputs give way first: partial writes cost the more.
    Wish *longest =
        llvm::max_element(wishes, [&](const Wish &a, const Wish &b) {
          return getLength(a) < getLength(b);
        });
    if (elements <= maxElements || longest->bytes == 0)
      return box;
    longest->bytes /= 2;
  }
}

bool smalti::hasWholeUnits(const View &view, const Shape &tile, int64_t bits) {
  Indices origin;
  for (auto [dim, extent] : llvm::enumerate(tile))
    origin.push_back(
        Index(getAffineSymbolExpr(dim, view.element.getContext())) * extent);
  int64_t unit = std::max<int64_t>(bits / view.getElementBits(), 1);
  return llvm::all_of(
      view.findRuns({origin, tile}, INT64_MAX), [&](const Run &run) {
        return run.offset.isMultipleOf(unit) && run.elements.size() % unit == 0;
      });
}

Shape smalti::coverBlocks(const View &view, Shape box) {
  for (const Axis &axis : view.axes)
    box[axis.dim] = std::lcm(box[axis.dim],
                             axis.divisor * (axis.isOuter() ? 1 : axis.block));
  return box;
}

const View &smalti::findWidest(const Operands &operands) {
  const View *widest = &operands.output;
  for (const View &input : operands.inputs)
    if (!input.isRandom && isFullSize(operands, input) &&
        input.getElementBits() >= widest->getElementBits())
      widest = &input;
  return *widest;
}

SmallVector<unsigned> smalti::orderLoops(const View &view, const Shape &box) {
  SmallVector<size_t> fastestAxis(box.size(), 0);
  for (auto [position, axis] : llvm::enumerate(view.axes))
    if (axis.dim != Layout::kNoDim &&
        (axis.isOuter() || axis.divisor * axis.block > box[axis.dim]))
      fastestAxis[axis.dim] = position + 1;
  auto order = llvm::to_vector(llvm::seq<unsigned>(box.size()));
  llvm::stable_sort(order, [&](unsigned a, unsigned b) {
    return fastestAxis[a] < fastestAxis[b];
  });
  return order;
}

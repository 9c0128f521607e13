// How a map's loops are cut up, so that every tensor is read or written in long
// runs whatever its layout.

#ifndef SMALTI_LIB_CONVERSION_SMALTITOTILE_MAPTILING_H
#define SMALTI_LIB_CONVERSION_SMALTITOTILE_MAPTILING_H

#include "Generators.h"

namespace smalti {

/// The inputs, the output, and the indices that pick from them.
SmallVector<View *> listViews(Operands &operands);

/// Merges loops that lie one inside the other in every tensor. The outer of
/// each pair is left with size 1.
void collapseLoops(Operands &operands,
                   function_ref<bool(int outer, int inner)> mayMerge);

/// Whether each element of the view serves a single index of the loops. Any
/// other view is small, and is not worth shaping tiles for.
bool isFullSize(const Operands &operands, const View &view);

/// A multiple of the box `unit`, of at most `maxElements` where possible, that
/// holds runs of up to `runBytes` in every tensor.
Shape growBox(const Operands &operands, const Shape &unit, int64_t runBytes,
              int64_t maxElements);

/// Whether tiles of this shape always read or write whole units of `bits`.
bool hasWholeUnits(const View &view, const Shape &tile, int64_t bits);

/// The least multiple of `box` that holds whole blocks of the view's layout.
Shape coverBlocks(const View &view, Shape box);

/// The tensor with the most bytes; of equals, an input.
const View &findWidest(const Operands &operands);

/// The loops, slowest first, in the order that walks the view's memory when
/// stepping by `box`.
SmallVector<unsigned> orderLoops(const View &view, const Shape &box);

} // namespace smalti

#endif // SMALTI_LIB_CONVERSION_SMALTITOTILE_MAPTILING_H

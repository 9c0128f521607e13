// The layouts in which kernels like to read the sides of a product.

#ifndef SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_PANELS_H
#define SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_PANELS_H

#include "smalti/Dialect/Smalti/Transforms/FragmentOrder.h"

namespace smalti {

struct Ukernel;

/// Digits of M or N and of K, slowest first. They follow any batch dimensions.
using Panels = SmallVector<Layout::Factor>;

/// Of the rhs.
Panels getUkernelPanels(ContractionOp op, const Ukernel &ukernel);
/// For a GPU kernel that reads 16 bytes of one row or column at a time.
Panels getChunkPanels(ContractionOp op, Side side);
/// For one in which an invocation reads just what it holds of fragments.
Panels getFragmentPanels(ContractionOp op, Side side,
                         const FragmentOrder &order);
/// For a parameter of each `group` along `k`, beside a side that is in
/// `panels`. Its digits of K count groups.
Panels getGroupPanels(const Panels &panels, int k, int64_t group);

} // namespace smalti

#endif // SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_PANELS_H

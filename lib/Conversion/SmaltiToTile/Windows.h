// From a kernel's tensors to Views, through any slices, gathers and iotas.

#ifndef SMALTI_LIB_CONVERSION_SMALTITOTILE_WINDOWS_H
#define SMALTI_LIB_CONVERSION_SMALTITOTILE_WINDOWS_H

#include "View.h"

namespace smalti {

/// The tensors and sizes of a variant, whose body is becoming `tiled`.
struct KernelArguments {
  /// `size` in terms of the kernel's sizes.
  FailureOr<Index> getIndex(OpFoldResult size) const;
  /// `tensor`, as loops of `sizes` index it through `layout`.
  FailureOr<View> getView(Value tensor, const Layout &layout,
                          ArrayRef<Index> sizes) const;
  /// The same for the result, which may be a `part` of its buffer.
  FailureOr<View> getOutput(FormOp op, AffineMapAttr part,
                            ArrayRef<Index> sizes) const;

  Block &tiled;
  unsigned inputCount;
};

} // namespace smalti

#endif // SMALTI_LIB_CONVERSION_SMALTITOTILE_WINDOWS_H

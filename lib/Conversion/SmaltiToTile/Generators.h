// The kernel generators. Each writes the body of one task.

#ifndef SMALTI_LIB_CONVERSION_SMALTITOTILE_GENERATORS_H
#define SMALTI_LIB_CONVERSION_SMALTITOTILE_GENERATORS_H

#include "TileMap.h"

namespace smalti {

/// An inner form's loops and buffers, inside its kernel.
struct Operands {
  Indices sizes;
  /// The sizes, extended over the result's padding.
  Indices padded;
  SmallVector<View> inputs;
  View output;
};

/// How a generated kernel must be run.
struct Launch {
  Index tasks;
  /// 0 on the CPU.
  int64_t workgroupSize = 0;
  /// 0 if any will do.
  int64_t subgroupSize = 0;
  /// The kernel family and tiles, for `--explain`.
  std::string summary;
};

/// The workgroup size of a kernel whose invocations do not cooperate.
int64_t getPlainWorkgroupSize(const KernelBuilder &builder);

/// An odd number of 4-bit elements leaves half a byte, which worker 0 clears.
void clearLastNibble(KernelBuilder &builder, const View &output, Index worker);

Launch generateMap(KernelBuilder &builder, MapOp op, Operands operands);
Launch generateRows(KernelBuilder &builder, MapOp op, Operands operands);

} // namespace smalti

#endif // SMALTI_LIB_CONVERSION_SMALTITOTILE_GENERATORS_H

#ifndef SMALTI_LIB_CONVERSION_SMALTITOPLAN_KERNELLIBRARY_H
#define SMALTI_LIB_CONVERSION_SMALTITOPLAN_KERNELLIBRARY_H

#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Dialect/Smalti/IR/Smalti.h"

namespace smalti {

using Extents = SmallVector<AffineExpr>;

/// A function's sizes, as expressions whose symbols are those that a call
/// gives.
struct SymbolicSizes {
  AffineExpr get(OpFoldResult size) const;
  Extents get(ArrayRef<OpFoldResult> mixed) const;

  DenseMap<Value, AffineExpr> values;
  DenseMap<Value, Extents> shapes;
};

/// Where a form writes, if that is only a part of its buffer.
struct Part {
  Value whole;
  /// Where it starts, and then the shape of the whole.
  Extents place;
};

/// What a dispatch needs.
struct KernelUse {
  plan::KernelOp kernel;
  SmallVector<Value> tensors;
  Extents sizes;
};

MemRefType getBufferType(Type tensor);
/// `size`, an expression over `symbols`, as a value.
Value materialize(ImplicitLocOpBuilder &builder, AffineExpr size,
                  ValueRange symbols);

/// The module's kernels, of which no two are equal.
class KernelLibrary {
public:
  explicit KernelLibrary(ModuleOp module) : symbols(module) {}

  /// A kernel that computes `op`, with the windows that it reads.
  KernelUse getKernel(FormOp op, const SymbolicSizes &sizes, const Part &part);

private:
  SymbolTable symbols;
  llvm::StringMap<plan::KernelOp> kernels;
};

} // namespace smalti

#endif // SMALTI_LIB_CONVERSION_SMALTITOPLAN_KERNELLIBRARY_H

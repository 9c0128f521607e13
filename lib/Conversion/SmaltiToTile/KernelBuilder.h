#ifndef SMALTI_LIB_CONVERSION_SMALTITOTILE_KERNELBUILDER_H
#define SMALTI_LIB_CONVERSION_SMALTITOTILE_KERNELBUILDER_H

#include "Index.h"
#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Dialect/Tile/IR/Tile.h"

#include "mlir/IR/Builders.h"

namespace smalti {

using Indices = SmallVector<Index>;
using Values = SmallVector<Value>;

/// The control flow and index arithmetic that kernels are written in. Whatever
/// is known at compile time folds away, so one generator serves static and
/// run-time sizes.
class KernelBuilder : public ImplicitLocOpBuilder {
public:
  /// `sizes` are the kernel's run-time sizes, and become the first symbols.
  KernelBuilder(Location loc, plan::TargetAttr target, ValueRange sizes);

  plan::TargetAttr getTarget() const { return target; }
  bool isCpu() const { return target.isCpu(); }
  /// The size of a vector register, or of a GPU's widest access.
  int64_t getVectorBytes() const;

  Index wrap(Value value);
  Value getValue(Index index);
  /// The index as a new symbol, which is cheaper to divide than a difference.
  Index fix(Index index) {
    return index.isConstant() ? index : wrap(getValue(index));
  }
  Index getId(tile::IdKind kind);
  Index min(Index a, Index b);
  Index max(Index a, Index b);
  /// The digits of `index` in the mixed radix `extents`, slowest first. The
  /// first digit takes whatever is left.
  Indices delinearize(Index index, ArrayRef<Index> extents);
  Value isLess(Index a, Index b);
  Value getZero(Type type);

  void loop(Index begin, Index end, function_ref<void(Index)> body);
  void loop(Index count, function_ref<void(Index)> body) {
    loop(0, count, body);
  }
  /// A loop that carries values from one trip to the next.
  Values loop(Index count, ValueRange initial,
              function_ref<Values(Index, ValueRange)> body);
  /// The same for those of `count` trips that fall to one of `workers`, who
  /// take turns.
  Values loopInTurns(Index count, Index worker, int64_t workers,
                     ValueRange initial,
                     function_ref<Values(Index, ValueRange)> body);
  /// Has a workgroup of `invocations` do each of `count` jobs once.
  void shareOut(Index count, int64_t invocations,
                function_ref<void(Index)> job);
  void ifElse(Value condition, function_ref<void()> then,
              function_ref<void()> otherwise = nullptr);
  void ifLess(Index a, Index b, function_ref<void()> then,
              function_ref<void()> otherwise = nullptr);
  /// The values that `then` makes if `a < b`, and otherwise zeros.
  Values valuesIfLess(Index a, Index b, function_ref<Values()> then);
  void barrier(tile::Scope scope = tile::Scope::Workgroup);

private:
  Value expand(AffineExpr expr);
  Index pick(Index a, Index b, bool wantsMax);

  plan::TargetAttr target;
  Values symbols;
};

} // namespace smalti

#endif // SMALTI_LIB_CONVERSION_SMALTITOTILE_KERNELBUILDER_H

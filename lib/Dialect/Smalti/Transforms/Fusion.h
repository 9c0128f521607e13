// What the fusions share.

#ifndef SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_FUSION_H
#define SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_FUSION_H

#include "Reductions.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace smalti {

/// Whether a kernel can read or write `type`, in its layout, through `map`.
bool canIndex(Type type, AffineMap map);

/// A scalar region, and the tensors that its last arguments come from.
struct Body {
  static Body of(FormOp op, Region &region, unsigned first, unsigned count);
  static Body of(MapOp op);

  /// The same, for loops that `index` takes to this one's. Nothing if an input
  /// would then not be indexed by digits.
  std::optional<Body> reindexed(AffineMap index) const;

  Region *region;
  SmallVector<Indexed> inputs;
};

/// A consumer's body with a producer's in the place of one input.
class FusedBody {
public:
  /// Both are over the same loops. `replaced` is how the consumer reads.
  FusedBody(const Body &producer, const Body &consumer, Indexed replaced);

  /// Each once. The producer's come first, so a seed stays last.
  SmallVector<Value> getTensors() const;
  SmallVector<AffineMap> getMaps() const;
  /// Whether a kernel with these `loops` can take it, beside the inputs of `op`
  /// but one.
  bool fits(FormOp op, Value dropped, ArrayRef<OpFoldResult> loops) const;
  /// `arguments` are those of the producer that are not inputs, then one for
  /// each tensor.
  Value build(ImplicitLocOpBuilder &builder, ValueRange arguments) const;

private:
  unsigned add(Indexed input);

  Region &producer, &consumer;
  SmallVector<Indexed> inputs;
  SmallVector<unsigned> producerSlots;
  SmallVector<std::optional<unsigned>> consumerSlots;
};

/// The body of the map that makes the consumer's input `position`, over the
/// consumer's loops, if it can be computed there.
std::optional<Body> findProducerBody(FormOp consumer, unsigned position);

/// The loops of a map that has taken over the one that makes its input.
struct SharedLoops {
  /// The consumer's own come first.
  Sizes sizes;
  /// Empty for none.
  SmallVector<int64_t> rows;
  /// From these loops to the producer's.
  AffineMap producerIndex;
};

/// For a producer with rows, if the consumer would reduce each just once.
std::optional<SharedLoops> alignRows(MapOp producer, MapOp consumer,
                                     unsigned position);

/// Keeps the check that the producer's result fits the consumer, which would go
/// with the tensor between them.
void requireFit(FormOp producer, FormOp consumer, unsigned position);

/// Moves the map into the epilogue of a contraction that it reads, if it can.
void fuseIntoEpilogue(MapOp consumer);
/// Has the contraction convert, dequantize or reorder its operands itself.
void fuseIntoFactors(ContractionOp op);

/// Takes reshapes out from between forms, where loops can merge instead.
void moveReshapesAside(func::FuncOp function);
/// Makes the batch dimensions that only the lhs has a part of M.
void mergeBatchIntoRows(ContractionOp op);

} // namespace smalti

#endif // SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_FUSION_H

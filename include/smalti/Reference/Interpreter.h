// The oracle: a scalar interpreter of Smalti's ops, written to be read. It
// shares no code with the lowerings.

#ifndef SMALTI_REFERENCE_INTERPRETER_H
#define SMALTI_REFERENCE_INTERPRETER_H

#include "smalti/Dialect/Smalti/IR/Smalti.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace smalti::reference {

using Shape = SmallVector<int64_t>;
using IndexRef = ArrayRef<int64_t>;

/// Calls `visit` with each index of `shape`, in row-major order.
void forEachIndex(IndexRef shape, function_ref<void(IndexRef)> visit);

struct Element {
  uint64_t bits = 0;
  /// How far a device's value may lie from this one, since the order of a float
  /// sum is free. 0 where the bits must match.
  double slack = 0;
};

/// A tensor's elements, in row-major order whatever its layout.
class Tensor {
public:
  Tensor() = default;
  Tensor(Type element, IndexRef shape, Element fill = {});
  /// One that stores nothing, and so can only be indexed.
  Tensor(Type element, IndexRef shape, std::function<Element(IndexRef)> lookUp)
      : element(element), shape(shape), lookUp(std::move(lookUp)) {}

  Type getElementType() const { return element; }
  IndexRef getShape() const { return shape; }
  MutableArrayRef<Element> getElements() { return elements; }
  ArrayRef<Element> getElements() const { return elements; }

  /// `index` may be longer than the shape, and is broadcast as NumPy does.
  Element &operator[](IndexRef index) { return elements[getOffset(index)]; }
  Element operator[](IndexRef index) const {
    return lookUp ? lookUp(index) : elements[getOffset(index)];
  }

  /// The physical array that `layout` makes of this tensor.
  Tensor pack(const Layout &layout, Element padding = {}) const;
  /// The tensor of `logicalShape` that this physical array holds.
  Tensor unpack(const Layout &layout, IndexRef logicalShape) const;

private:
  int64_t getOffset(IndexRef index) const;

  Type element;
  Shape shape;
  std::vector<Element> elements;
  std::function<Element(IndexRef)> lookUp;
};

/// Runs `function`. Its arguments and results are physical arrays. Sizes that
/// do not fit together are reported at the op that finds them.
FailureOr<std::vector<Tensor>> interpret(func::FuncOp function,
                                         std::vector<Tensor> arguments);

} // namespace smalti::reference

#endif // SMALTI_REFERENCE_INTERPRETER_H

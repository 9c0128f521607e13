#include "smalti/Reference/Interpreter.h"

using namespace smalti;
using namespace smalti::reference;

void reference::forEachIndex(IndexRef shape,
                             function_ref<void(IndexRef)> visit) {
  Shape index(shape.size(), 0);
  for (int64_t left = llvm::product_of(shape); left > 0; --left) {
    visit(index);
    for (auto [at, size] : llvm::zip_equal(reverse(index), reverse(shape))) {
      if (++at < size)
        break;
      at = 0;
    }
  }
}

Tensor::Tensor(Type element, IndexRef shape, Element fill)
    : element(element), shape(shape), elements(llvm::product_of(shape), fill) {}

int64_t Tensor::getOffset(IndexRef index) const {
  int64_t offset = 0;
  for (auto [size, at] : llvm::zip_equal(shape, index.take_back(shape.size())))
    offset = (offset * size) + (size == 1 ? 0 : at);
  return offset;
}

Tensor Tensor::pack(const Layout &layout, Element padding) const {
  Tensor packed(element, layout.getPhysicalShape(shape), padding);
  forEachIndex(shape, [&](IndexRef index) {
    packed.elements[layout.getOffset(shape, index)] = (*this)[index];
  });
  return packed;
}

Tensor Tensor::unpack(const Layout &layout, IndexRef logicalShape) const {
  Tensor plain(element, logicalShape);
  forEachIndex(logicalShape, [&](IndexRef index) {
    plain[index] = elements[layout.getOffset(logicalShape, index)];
  });
  return plain;
}

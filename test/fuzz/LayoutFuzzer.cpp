// A tag that is read must print as itself, and give each element its own place.

#include "Fuzzer.h"
#include "smalti/Dialect/Smalti/IR/Layout.h"

using namespace smalti;

void fuzz(std::string_view input) {
  llvm::Expected<Layout> layout = Layout::parse(input);
  if (!layout)
    return llvm::consumeError(layout.takeError());
  require(llvm::expectedToOptional(Layout::parse(layout->getTag())) == *layout,
          "a layout survives being printed and read");

  SmallVector<int64_t> shape, index;
  for (unsigned dim = 0; dim < layout->getRank(); ++dim) {
    require(layout->separates(dim), "no two elements share a place");
    shape.push_back(2 + (5 * dim % 9));
    index.push_back(input.size() % shape.back());
  }
  int64_t offset = layout->getOffset(shape, index);
  require(offset < llvm::product_of(layout->getPhysicalShape(shape)),
          "an element lies within the physical array");
  require(layout->getIndex(shape, offset) == index,
          "an offset leads back to its element");
}

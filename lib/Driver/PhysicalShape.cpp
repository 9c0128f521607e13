#include "smalti/Dialect/Smalti/IR/Layout.h"
#include "smalti/Driver/Driver.h"

using namespace smalti;

std::vector<int64_t>
smalti::getPhysicalShape(const std::string &tag,
                         const std::vector<int64_t> &shape) {
  llvm::Expected<Layout> layout = Layout::parse(tag);
  if (!layout)
    throw Error(SMALTI_INVALID_ARGUMENT, toString(layout.takeError()));
  if (layout->getRank() != shape.size())
    throw Error(SMALTI_INVALID_ARGUMENT, "the layout \"", tag, "\" has ",
                layout->getRank(), " dimensions, but the tensor has ",
                shape.size());
  for (int64_t size : shape)
    if (size < 0 || size > kMaxElements)
      throw Error(SMALTI_INVALID_ARGUMENT, "a tensor cannot have the size ",
                  size);
  SmallVector<int64_t> physical = layout->getPhysicalShape(shape);
  return {physical.begin(), physical.end()};
}

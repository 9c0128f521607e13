#include "Frame.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace smalti;
using namespace smalti::reference;

FailureOr<Tensor> reference::run(SliceOp op, const Frame &frame) {
  const Tensor &source = frame.get(op.getSource());
  Shape starts = frame.getSizes(op.getStarts()),
        sizes = frame.getSizes(op.getSizes());
  for (auto [dim, extent, start, size, step] :
       llvm::enumerate(source.getShape(), starts, sizes, op.getSteps())) {
    int64_t room = step > 0 ? extent - 1 - start : start;
    if (size != 0 && (size < 0 || start < 0 || start >= extent ||
                      size - 1 > room / std::abs(step)))
      return emitError(op.getLoc())
             << "the inputs do not fit together: the slice leaves the "
             << extent << " elements of dimension " << dim;
  }
  Tensor result(source.getElementType(), sizes);
  forEachIndex(sizes, [&](IndexRef index) {
    Shape place = starts;
    for (auto [at, count, step] : llvm::zip_equal(place, index, op.getSteps()))
      at += count * step;
    result[index] = source[place];
  });
  return result;
}

FailureOr<Tensor> reference::run(GatherOp op, const Frame &frame) {
  const Tensor &source = frame.get(op.getSource()),
               &indices = frame.get(op.getIndices());
  size_t axis = op.getAxis(), rank = indices.getShape().size();
  int64_t extent = source.getShape()[axis];
  if (extent == 0 && !llvm::is_contained(indices.getShape(), 0))
    return emitError(op.getLoc()) << "the inputs do not fit together: there "
                                     "are indices into an empty dimension";
  Shape shape(source.getShape().take_front(axis));
  llvm::append_range(shape, indices.getShape());
  llvm::append_range(shape, source.getShape().drop_front(axis + 1));

  auto pick = [=](IndexRef index) {
    int64_t picked =
        llvm::SignExtend64(indices[index.slice(axis, rank)].bits,
                           indices.getElementType().getIntOrFloatBitWidth());
    Shape place(index.take_front(axis));
    place.push_back(std::clamp<int64_t>(picked < 0 ? picked + extent : picked,
                                        0, extent - 1));
    llvm::append_range(place, index.drop_front(axis + rank));
    return source[place];
  };
  // A map may read just the diagonal of a result too large to store. Any
  // other is stored, since a chain of unstored ones doubles in cost at each
  // link.
  size_t stored = source.getElements().size() + indices.getElements().size();
  if (static_cast<size_t>(ShapedType::getNumElements(shape)) > stored &&
      llvm::all_of(op->getUsers(),
                   llvm::IsaPred<MapOp, GatherOp, tensor::DimOp>))
    return Tensor(source.getElementType(), shape, pick);
  Tensor result(source.getElementType(), shape);
  forEachIndex(shape, [&](IndexRef index) { result[index] = pick(index); });
  return result;
}

FailureOr<Tensor> reference::run(IotaOp op, const Frame &frame) {
  Tensor result(op.getType().getElementType(), frame.getSizes(op.getSize()));
  for (auto [number, element] : llvm::enumerate(result.getElements()))
    element.bits = number;
  return result;
}

FailureOr<Tensor> reference::run(ConcatOp op, const Frame &frame) {
  size_t axis = op.getAxis();
  Shape shape(frame.get(op.getParts().front()).getShape());
  int64_t length = 0;
  for (Value part : op.getParts()) {
    shape[axis] = frame.get(part).getShape()[axis];
    if (failed(expectShape(op, "a part", frame.get(part), shape)))
      return failure();
    length += shape[axis];
  }
  shape[axis] = length;

  Tensor result(op.getType().getElementType(), shape);
  int64_t start = 0;
  for (Value value : op.getParts()) {
    const Tensor &part = frame.get(value);
    forEachIndex(part.getShape(), [&](IndexRef index) {
      Shape place(index);
      place[axis] += start;
      result[place] = part[index];
    });
    start += part.getShape()[axis];
  }
  return result;
}

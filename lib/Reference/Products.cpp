#include "Frame.h"

#include "llvm/Support/ThreadPool.h"

#include <cfloat>

using namespace smalti;
using namespace smalti::reference;

namespace {
/// One matrix of a batch, with the lengths of its rows or columns.
struct Matrix {
  Matrix(const Tensor &tensor, IndexRef batch, bool byRow) {
    IndexRef shape = tensor.getShape().take_back(2);
    lengths.resize(shape[!byRow]);
    slackLengths.resize(shape[!byRow]);
    Shape index(batch);
    index.append(2, 0);
    forEachIndex(shape, [&](IndexRef at) {
      llvm::copy(at, index.end() - 2);
      Element element = tensor[index];
      values.push_back(toDouble(element.bits, tensor.getElementType()));
      lengths[at[!byRow]] += values.back() * values.back();
      slackLengths[at[!byRow]] += element.slack * element.slack;
    });
    for (double &length : llvm::concat<double>(lengths, slackLengths))
      length = std::sqrt(length);
  }

  std::vector<double> values, lengths, slackLengths;
};
} // namespace

/// Doubles hold sums of 8-bit products exactly, and those of floats well enough
/// to judge f32 by.
static std::vector<double> sumProducts(const Matrix &lhs, const Matrix &rhs,
                                       int64_t rows, int64_t columns,
                                       int64_t depth) {
  constexpr int64_t kRowsAtOnce = 8;
  std::vector<double> sums(rows * columns);
  auto sumRows = [&](int64_t first) {
    for (int64_t k = 0; k < depth; ++k)
      for (int64_t m = first; m < std::min(rows, first + kRowsAtOnce); ++m) {
        double factor = lhs.values[(m * depth) + k];
        for (int64_t n = 0; n < columns; ++n)
          sums[(m * columns) + n] += factor * rhs.values[(k * columns) + n];
      }
  };
  constexpr int64_t kWorthThreads = 1 << 24;
  llvm::DefaultThreadPool threads;
  for (int64_t first = 0; first < rows; first += kRowsAtOnce) {
    if (std::ssize(sums) * depth < kWorthThreads)
      sumRows(first);
    else
      threads.async(sumRows, first);
  }
  threads.wait();
  return sums;
}

Tensor reference::multiply(const Tensor &lhs, const Tensor &rhs, IndexRef batch,
                           Type sum) {
  int64_t rows = lhs.getShape().end()[-2], depth = lhs.getShape().back();
  int64_t columns = rhs.getShape().back();
  Shape shape(batch);
  shape.append({rows, columns});
  Tensor result(sum, shape);
  // Rounding errors add up as a random walk does.
  double drift = isa<FloatType>(sum) ? 4 * FLT_EPSILON * std::sqrt(depth) : 0;

  Element *next = result.getElements().data();
  forEachIndex(batch, [&](IndexRef index) {
    Matrix a(lhs, index, /*byRow=*/true), b(rhs, index, /*byRow=*/false);
    std::vector<double> sums = sumProducts(a, b, rows, columns, depth);
    for (int64_t m = 0; m < rows; ++m)
      for (int64_t n = 0; n < columns; ++n)
        *next++ = {fromDouble(sums[(m * columns) + n], sum),
                   (drift * a.lengths[m] * b.lengths[n]) +
                       (a.slackLengths[m] * b.lengths[n]) +
                       (a.lengths[m] * b.slackLengths[n])};
  });
  return result;
}

static void addTo(Tensor &sums, const Tensor &addend) {
  Type type = sums.getElementType();
  forEachIndex(sums.getShape(), [&](IndexRef index) {
    Element &sum = sums[index];
    double value =
        toDouble(sum.bits, type) + toDouble(addend[index].bits, type);
    sum.bits = fromDouble(value, type);
    sum.slack += addend[index].slack;
    if (sum.slack != 0)
      sum.slack += FLT_EPSILON * std::abs(value);
  });
}

static Tensor transposeMatrices(const Tensor &tensor) {
  auto order = llvm::to_vector(llvm::seq<int64_t>(tensor.getShape().size()));
  std::swap(order.end()[-2], order.back());
  return tensor.pack(Layout::getBlocked(order, {}));
}

FailureOr<Tensor> reference::run(MatmulOp op, const Frame &frame) {
  const Tensor &a = frame.get(op.getLhs()), &b = frame.get(op.getRhs());
  Tensor lhs = op.getTransposeLhs() ? transposeMatrices(a) : a;
  Tensor rhs = op.getTransposeRhs() ? transposeMatrices(b) : b;
  Shape rhsShape(rhs.getShape());
  rhsShape.end()[-2] = lhs.getShape().back();
  FailureOr<Shape> batch =
      broadcastShapes(op, frame, {op.getLhs(), op.getRhs()}, /*skipped=*/2);
  if (failed(batch) || failed(expectShape(op, "the rhs", rhs, rhsShape)))
    return failure();

  Tensor result = multiply(lhs, rhs, *batch, op.getType().getElementType());
  if (!op.getBias())
    return result;
  Shape biasShape(op.getBias().getType().getShape());
  for (auto [size, full] :
       llvm::zip(reverse(biasShape), reverse(result.getShape())))
    size = size == 1 ? 1 : full;
  if (failed(expectShape(op, "the bias", frame.get(op.getBias()), biasShape)))
    return failure();
  addTo(result, frame.get(op.getBias()));
  return result;
}

FailureOr<Tensor> reference::run(Mmt4dOp op, const Frame &frame) {
  const Tensor &lhs = frame.get(op.getLhs()), &rhs = frame.get(op.getRhs());
  IndexRef a = lhs.getShape(), b = rhs.getShape();
  if (failed(expectShape(op, "the rhs", rhs, {b[0], a[1], b[2], a[3]})))
    return failure();

  int64_t m0 = a[2], n0 = b[2], k0 = a[3];
  int64_t m = a[0] * m0, n = b[0] * n0, k = a[1] * k0;
  Tensor result =
      multiply(
          lhs.unpack(Layout::getBlocked({0, 1}, {{0, m0}, {1, k0}}), {m, k}),
          rhs.unpack(Layout::getBlocked({1, 0}, {{1, n0}, {0, k0}}), {k, n}),
          /*batch=*/{}, op.getType().getElementType())
          .pack(Layout::getBlocked({0, 1}, {{0, m0}, {1, n0}}));
  if (!op.getAcc())
    return result;
  if (failed(expectShape(op, "the accumulator", frame.get(op.getAcc()),
                         result.getShape())))
    return failure();
  addTo(result, frame.get(op.getAcc()));
  return result;
}

FailureOr<Tensor> reference::run(PackOp op, const Frame &frame) {
  return frame.get(op.getSource())
      .pack(op.getLayout().getLayout(),
            {op.getPadding() ? getBits(op.getPaddingAttr()) : 0});
}

FailureOr<Tensor> reference::run(UnpackOp op, const Frame &frame) {
  Shape shape = frame.getSizes(
      getMixedValues(op.getType().getShape(), op.getSizes(), op.getContext()));
  Layout layout = op.getLayout().getLayout();
  const Tensor &packed = frame.get(op.getSource());
  if (failed(expectShape(op, "the packed tensor", packed,
                         layout.getPhysicalShape(shape))))
    return failure();
  return packed.unpack(layout, shape);
}

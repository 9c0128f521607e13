#include "Frame.h"

#include <cfloat>

using namespace smalti;
using namespace smalti::reference;

static Element reduceIntegers(ReduceKind kind, ArrayRef<Element> row,
                              unsigned width) {
  APInt result(width, kind == ReduceKind::Mul);
  if (kind == ReduceKind::Min)
    result = APInt::getSignedMaxValue(width);
  else if (kind == ReduceKind::Max)
    result = APInt::getSignedMinValue(width);
  double slack = 0;
  for (Element element : row) {
    APInt value(width, element.bits);
    if (kind == ReduceKind::Add)
      result += value;
    else if (kind == ReduceKind::Mul)
      result *= value;
    else if (value.slt(result) == (kind == ReduceKind::Min))
      result = value;
    slack += element.slack;
  }
  return {result.getZExtValue(),
          kind == ReduceKind::Mul && slack > 0 ? INFINITY : slack};
}

/// For a minimum or a maximum, in which either zero may win a tie.
static Element findExtreme(ReduceKind kind, ArrayRef<Element> row, Type type) {
  bool keepsNaN = kind == ReduceKind::Min || kind == ReduceKind::Max;
  double sign = kind == ReduceKind::Min || kind == ReduceKind::MinNum ? -1 : 1;
  double best = -sign * INFINITY, slack = 0;
  for (Element element : row) {
    double value = toDouble(element.bits, type);
    if (sign * value > sign * best || (keepsNaN && std::isnan(value)))
      best = value;
    slack = std::max(slack, element.slack);
  }
  return {fromDouble(best, type), best == 0 ? slack + DBL_MIN : slack};
}

/// For a sum or a product, whose steps each round.
static Element runThrough(ReduceKind kind, ArrayRef<Element> row, Type type) {
  bool isSum = kind == ReduceKind::Add;
  // `reach` is the most that the magnitudes come to, with their slack.
  double total = isSum ? 0 : 1, magnitude = total, reach = total;
  for (Element element : row) {
    double value = toDouble(element.bits, type);
    auto take = [&](double &into, double term) {
      into = isSum ? into + term : into * term;
    };
    take(total, value);
    take(magnitude, std::abs(value));
    take(reach, std::abs(value) + element.slack);
  }
  auto steps = static_cast<double>(row.size());
  double roundings = std::min(steps, 8 * std::sqrt(steps));
  return {fromDouble(total, type),
          reach - magnitude + (roundings * getRoundingError(reach, type))};
}

Tensor reference::reduce(ReduceKind kind, const Tensor &values,
                         const Layout &rows) {
  Type type = values.getElementType();
  Tensor result(type, rows.getPhysicalShape(values.getShape()));
  std::vector<SmallVector<Element>> members(result.getElements().size());
  forEachIndex(values.getShape(), [&](IndexRef index) {
    members[rows.getOffset(values.getShape(), index)].push_back(values[index]);
  });
  for (auto [element, row] : llvm::zip_equal(result.getElements(), members)) {
    if (type.isInteger())
      element = reduceIntegers(kind, row, type.getIntOrFloatBitWidth());
    else if (kind == ReduceKind::Add || kind == ReduceKind::Mul)
      element = runThrough(kind, row, type);
    else
      element = findExtreme(kind, row, type);
  }
  return result;
}

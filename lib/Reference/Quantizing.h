// Quantization, on doubles. A double holds every value of every type that is
// converted, and `fl` makes each rounding to f32 explicit.

#ifndef SMALTI_LIB_REFERENCE_QUANTIZING_H
#define SMALTI_LIB_REFERENCE_QUANTIZING_H

#include "Frame.h"
#include "smalti/Dialect/Smalti/IR/Quantization.h"

namespace smalti::reference {

inline double fl(double value) { return static_cast<float>(value); }

/// One element's parameters.
struct Parameters {
  std::optional<double> scale, zeroPoint;
  double scaleSlack = 0, zeroPointSlack = 0;
};

/// What `compute` makes of `parameters`, with the slack that moving them makes.
/// They are as before when it returns.
Element vary(function_ref<Element()> compute, ArrayRef<Parameters *> parameters,
             Type type);

/// A tensor's scale and zero point, checked against its run-time shape.
class ParameterTensors {
public:
  LogicalResult bind(Operation *op, const Frame &frame, const Quantized &value,
                     IndexRef shape) {
    for (auto [parameter, bound] :
         {std::pair(value.scale, &scale), {value.zeroPoint, &zeroPoint}}) {
      if (!parameter)
        continue;
      bound->emplace(&frame.get(parameter.tensor),
                     *parameter.getLayout(shape.size()));
      if (failed(expectShape(op, "a parameter", *(*bound)->first,
                             (*bound)->second.getPhysicalShape(shape))))
        return failure();
    }
    return success();
  }

  /// `index` may be that of a result to which the tensor is broadcast.
  Parameters operator[](IndexRef index) const {
    Parameters own;
    auto get = [&](const Bound &bound, std::optional<double> &value,
                   double &slack) {
      if (!bound)
        return;
      const auto &[tensor, layout] = *bound;
      Element element =
          (*tensor)[locate(layout, index.take_back(layout.getRank()))];
      value = toDouble(element.bits, tensor->getElementType());
      slack = element.slack;
    };
    get(scale, own.scale, own.scaleSlack);
    get(zeroPoint, own.zeroPoint, own.zeroPointSlack);
    return own;
  }

private:
  using Bound = std::optional<std::pair<const Tensor *, Layout>>;
  Bound scale, zeroPoint;
};

double dequantize(uint64_t bits, Type type, Parameters parameters);
/// For an integer, `sat(rne(value) + offset)`.
uint64_t roundTo(Type type, double value, double offset,
                 const Rounding &rounding, std::optional<uint32_t> random);
uint64_t quantize(double x, Type type, Parameters parameters,
                  const Rounding &rounding,
                  std::optional<uint32_t> random = std::nullopt);

} // namespace smalti::reference

#endif // SMALTI_LIB_REFERENCE_QUANTIZING_H

// The parts that the elementwise ops have in common, in one form.

#ifndef SMALTI_DIALECT_SMALTI_IR_QUANTIZATION_H
#define SMALTI_DIALECT_SMALTI_IR_QUANTIZATION_H

#include "smalti/Dialect/Smalti/IR/Smalti.h"

namespace smalti {

/// A scale or a zero point, or nothing.
struct Parameter {
  Value tensor;
  std::optional<ArrayRef<int64_t>> blocks;

  explicit operator bool() const { return bool(tensor); }
  RankedTensorType getType() const {
    return cast<RankedTensorType>(tensor.getType());
  }
  /// How the logical index of the tensor described, which has `rank`
  /// dimensions, finds its value. Nothing if the ranks do not agree.
  std::optional<Layout> getLayout(unsigned rank) const;
};

/// A tensor, with the parameters that give its elements their meaning.
struct Quantized {
  /// `quantization` is a result of smalti.quantization, or null.
  Quantized(Value tensor, Value quantization);
  Quantized(Value tensor, Parameter scale, Parameter zeroPoint)
      : tensor(tensor), scale(scale), zeroPoint(zeroPoint) {}

  RankedTensorType getType() const {
    return cast<RankedTensorType>(tensor.getType());
  }
  bool hasParameters() const { return scale || zeroPoint; }

  Value tensor;
  Parameter scale, zeroPoint;
};

/// The least and greatest value of an integer type of at most 32 bits.
std::pair<int64_t, int64_t> getIntegerRange(Type type);

struct Rounding {
  template <typename QuantizingOp>
  static Rounding of(QuantizingOp op) {
    Rounding rounding{op.getConvention(), std::nullopt, op.getOverflow()};
    if (ArrayAttr range = op.getRangeAttr())
      rounding.range.emplace(cast<IntegerAttr>(range[0]).getInt(),
                             cast<IntegerAttr>(range[1]).getInt());
    return rounding;
  }

  /// Where an integer of `type` saturates.
  std::pair<int64_t, int64_t> getRange(Type type) const {
    return range ? *range : getIntegerRange(type);
  }
  /// Whether a float of `type` stops at its largest finite value.
  bool saturates(Type type) const {
    return type.getIntOrFloatBitWidth() <= 8 && !overflow;
  }

  Convention convention = Convention::Onnx;
  std::optional<std::pair<int64_t, int64_t>> range;
  bool overflow = false;
};

/// What a reorder, a quantize or a dequantize does, and the last step of a
/// dynamic_quantize.
struct Reordering {
  explicit Reordering(ReorderOp op);
  explicit Reordering(QuantizeOp op);
  explicit Reordering(DequantizeOp op);
  explicit Reordering(DynamicQuantizeOp op);

  /// Whether there is no arithmetic, but at most one rounding.
  bool isConversion() const {
    return !source.hasParameters() && !result.hasParameters() && !sum.tensor;
  }
  bool copiesBits() const {
    return isConversion() && !rounding.range &&
           source.getType().getElementType() ==
               result.getType().getElementType();
  }

  Quantized source, result;
  Quantized sum = {nullptr, nullptr};
  Value seed;
  Rounding rounding;
};

} // namespace smalti

#endif // SMALTI_DIALECT_SMALTI_IR_QUANTIZATION_H

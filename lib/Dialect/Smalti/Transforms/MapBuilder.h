// Scalar regions that are written as if they could read any tensor.

#ifndef SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_MAPBUILDER_H
#define SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_MAPBUILDER_H

#include "Formulas.h"
#include "Reductions.h"

namespace smalti {

/// Each tensor that the body reads becomes an input, unless it is a parameter
/// that is one constant throughout.
class RegionBuilder {
public:
  explicit RegionBuilder(Location loc);

  Typed read(Indexed input);
  /// The parameters of `value`, which the loops index through `map`.
  ScalarParameters readParameters(const Quantized &value, AffineMap map);
  Expr dequantize(const Quantized &value, Indexed indexed);
  Expr getI32(int64_t number);

  ArrayRef<Indexed> getInputs() const { return inputs; }
  /// Ends the body, and moves it into the empty `into`.
  void yield(Value value, Region &into);

protected:
  Region region;
  ImplicitLocOpBuilder body;
  SmallVector<Indexed> inputs;
};

/// Builds a map over the shape of its result.
class MapBuilder : public RegionBuilder {
public:
  MapBuilder(ImplicitLocOpBuilder &builder, RankedTensorType type)
      : RegionBuilder(builder.getLoc()), outer(builder), type(type) {}

  /// Indexes `tensor` as NumPy broadcasts it to the result.
  Indexed broadcast(Value tensor) const;
  Indexed align(Value tensor) const {
    return {tensor, outer.getMultiDimIdentityMap(type.getRank())};
  }
  /// Random bits from `seed`, or null without one. No read may follow.
  Value readRandom(Value seed);
  /// `shaped` are the operands whose shapes decide the result's.
  Value finish(Value yielded, ArrayRef<Indexed> shaped);

private:
  ImplicitLocOpBuilder &outer;
  RankedTensorType type;
  bool isRandom = false;
};

/// How loops that index a tensor through `map` find one of its parameters.
Indexed indexParameter(Parameter parameter, AffineMap map);

} // namespace smalti

#endif // SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_MAPBUILDER_H

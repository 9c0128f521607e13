#ifndef SMALTI_DIALECT_SMALTI_IR_SMALTI_H
#define SMALTI_DIALECT_SMALTI_IR_SMALTI_H

#include "smalti/Dialect/Smalti/IR/Layout.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/TensorEncoding.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace smalti {

/// One of the two factors of a product.
enum class Side : uint8_t { Lhs, Rhs };
inline constexpr std::array kSides = {Side::Lhs, Side::Rhs};

struct Parameter;
struct Quantized;

/// Integer sums are scaled in groups that are multiples of this along K.
inline constexpr int64_t kIntegerGroupUnit = 32;

/// Builds a scalar region's value from its arguments.
using ScalarBuilder = function_ref<Value(ImplicitLocOpBuilder &, ValueRange)>;

} // namespace smalti

#include "smalti/Dialect/Smalti/IR/SmaltiDialect.h.inc"
#include "smalti/Dialect/Smalti/IR/SmaltiEnums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "smalti/Dialect/Smalti/IR/SmaltiAttrs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "smalti/Dialect/Smalti/IR/SmaltiTypes.h.inc"

#include "smalti/Dialect/Smalti/IR/SmaltiInterfaces.h.inc"
#define GET_OP_CLASSES
#include "smalti/Dialect/Smalti/IR/SmaltiOps.h.inc"

namespace smalti {

/// The layout in the type's encoding, or row-major.
Layout getLayout(RankedTensorType type);
/// The type of the array that holds a tensor of `type`.
RankedTensorType getPhysicalType(RankedTensorType type);
/// The mark of a physical tensor or a buffer that is an image, or null.
ImageAttr getImage(Type type);
bool isTexture(Value tensor);
/// Whether the type has a layout or a texture that is yet to be materialized.
bool hasLayout(Type type);
/// Whether `tensor` is a slice, a gather or an iota, which has no buffer.
bool isWindow(Value tensor);
/// How a scalar region sees an element of `type`, a tensor or a scalar:
/// without its sign.
Type getScalarType(Type type);

/// `shape` with `picked` in the place of `axis`, as a gather has it.
template <typename List, typename Range>
List replaceAxis(List shape, size_t axis, const Range &picked) {
  shape.insert(shape.erase(&shape[axis]), picked.begin(), picked.end());
  return shape;
}

/// Such as "2x?x5", or "scalar".
std::string formatShape(ArrayRef<int64_t> shape);

/// Fills the empty `region` with a block of the given arguments.
void buildScalarRegion(Region &region, Location loc, TypeRange arguments,
                       ScalarBuilder body);
/// Copies the ops of a scalar region to the builder, and returns its value.
Value inlineScalarRegion(OpBuilder &builder, Region &region,
                         ValueRange arguments);
Value getYielded(Region &region);
/// `value`, and those of its scalar region that it depends on, except through
/// the ones that are given.
DenseSet<Value> findSources(Value value, function_ref<bool(Value)> isGiven);
/// Fills the empty `into` with what computes `value` from the `given` values of
/// its scalar region.
void extractScalarRegion(Value value, ValueRange given, Region &into);
/// Whether `value` is the result of a `smalti.reduce`.
bool isReduced(Value value);
/// Whether the region yields its only argument unchanged.
bool isIdentity(Region &region);
/// A ScalarBuilder for such a region.
Value buildIdentity(ImplicitLocOpBuilder &builder, ValueRange arguments);
/// Widens a factor of a product, or a vector of them, to `element`.
Value widenFactor(ImplicitLocOpBuilder &builder, Value factor, Type element);
/// Whether the region yields more bits than its first argument has.
bool widens(Region &region);

/// Marks an argument that a caller may bind once, for many calls.
inline constexpr StringLiteral kWeightAttrName = "smalti.weight";

/// How loops index a tensor through `outer`, after `inner`. Unlike
/// `AffineMap::compose`, this keeps each axis in the form of a digit.
AffineMap composeIndexing(AffineMap outer, AffineMap inner);
/// Erases the unused ops without side effects in `root`.
void eraseDeadOps(Operation *root);

/// Hints that only the rounding of an op's result matters, which lets a device
/// divide approximately except near a tie. The first is for a rounding to an
/// integer within 2^18, and holds how far the value may yet move; it may be on
/// the `arith.select` that clears NaN. The second is on an `arith.divf`, and
/// holds how many significant bits are kept.
inline constexpr StringLiteral kTieMarginAttrName = "smalti.tie_margin";
inline constexpr StringLiteral kKeptBitsAttrName = "smalti.kept_bits";

/// The value of every element, if `tensor` is a constant or a fill with one.
TypedAttr getSplatValue(Value tensor);
/// Whether that value is zero, of either sign.
bool holdsZeros(Value tensor);
/// A map that gives every element of a tensor of `type` that value.
MapOp buildFill(OpBuilder &builder, Location loc, RankedTensorType type,
                ArrayRef<OpFoldResult> sizes, TypedAttr value);

} // namespace smalti

#endif // SMALTI_DIALECT_SMALTI_IR_SMALTI_H

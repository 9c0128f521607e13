// Narrow elements as bit fields of 32-bit words, and moving those to and from a
// GPU's memory.

#ifndef SMALTI_LIB_DIALECT_TILE_TRANSFORMS_WORDS_H
#define SMALTI_LIB_DIALECT_TILE_TRANSFORMS_WORDS_H

#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Dialect/Tile/IR/Tile.h"
#include "smalti/Support/Expr.h"

namespace smalti::tile {

/// An element: all of `word`, or for a narrow type some bits of it from `shift`
/// up. The word's other bits may be anything.
struct Field {
  Value word;
  int64_t shift = 0;
};
using Fields = SmallVector<Field>;

/// The element as a whole i32, extended with its sign or with zeros.
Value extractField(ImplicitLocOpBuilder &builder, Field field, int64_t bits,
                   bool isSigned);
/// `count` elements of type `element`, densely packed in `words`.
Fields unpackWords(ImplicitLocOpBuilder &builder, ValueRange words,
                   Type element, int64_t count);
/// The inverse. Bits after the last element are zero, and so are those of each
/// narrow element past its first `keptBits`.
SmallVector<Value> packWords(ImplicitLocOpBuilder &builder,
                             ArrayRef<Field> fields, Type element,
                             int64_t keptBits = kWordBits);

/// `bits` bits of memory, starting `index * alignment` bits in.
struct Span {
  Value memory;
  Expr index;
  int64_t alignment;
  int64_t bits;
};

/// Reads the widest aligned pieces, and only words that the span touches.
SmallVector<Value> loadWords(const Span &span);
void storeWords(const Span &span, ValueRange words, plan::TargetAttr target);

} // namespace smalti::tile

#endif // SMALTI_LIB_DIALECT_TILE_TRANSFORMS_WORDS_H

#ifndef SMALTI_DIALECT_SMALTI_IR_LAYOUT_H
#define SMALTI_DIALECT_SMALTI_IR_LAYOUT_H

#include "smalti/Support/LLVM.h"

#include "mlir/IR/AffineMap.h"
#include "llvm/Support/Error.h"

namespace smalti {

/// The most dimensions that a tensor may have before any are blocked.
inline constexpr unsigned kMaxLogicalRank = 12;
/// Keeps every product of sizes that the compiler forms well inside 64 bits.
inline constexpr int64_t kMaxElements = int64_t{1} << 44;

inline constexpr int64_t kTexelElements = 4;

/// Where each element of a tensor lies: a row-major *physical* array, each of
/// whose axes is one digit of one *logical* index.
///
/// The tag "aBcd16b" puts element (a, b, c, d) at [a][b / 16][c][d][b % 16]:
///
///   axis       0   1   2   3   4
///   dim        a   b   c   d   b
///   divisor    1  16   1   1   1
///   block      -   -   -   -  16
///
/// A 2x17x5x5 tensor is then a 2x2x5x5x16 array, in which b = 17 to 31 is
/// padding. oneDNN's tags, ExecuTorch's packed layouts and mmt4d's tiles are
/// all of this form. So is how an op indexes an operand: a transpose permutes
/// the axes, a broadcast omits a dimension, and a scale for each group of 32
/// has the divisor 32.
class Layout {
public:
  /// The axis `(index[dim] / divisor) % block`.
  struct Factor {
    /// `kNoDim` for an axis of extent 1.
    int dim = kNoDim;
    int64_t divisor = 1;
    /// 0 for an outer axis, which is as long as the dimension needs.
    int64_t block = 0;

    bool isOuter() const { return block == 0; }
    bool operator==(const Factor &) const = default;
  };
  static constexpr int kNoDim = -1;
  static constexpr int64_t kMaxBlock = int64_t{1} << 20;

  Layout(unsigned rank, ArrayRef<Factor> factors);

  static Layout getRowMajor(unsigned rank);
  /// The dimensions in `order`, slowest first, then `blocks` as (dimension,
  /// size) pairs, slowest first.
  static Layout getBlocked(ArrayRef<int64_t> order,
                           ArrayRef<std::pair<int64_t, int64_t>> blocks);
  /// Reads a oneDNN tag, or a name such as "nhwc" or ExecuTorch's "4W4C".
  static llvm::Expected<Layout> parse(StringRef tag);
  /// Fails unless every result of `map` is a digit of one dimension, or 0.
  static std::optional<Layout> fromMap(AffineMap map);

  /// Only for a layout made by `getBlocked` or `parse`.
  std::string getTag() const;
  AffineMap getMap(MLIRContext *context) const;

  unsigned getRank() const { return rank; }
  ArrayRef<Factor> getFactors() const { return factors; }
  bool uses(unsigned dim) const;
  /// Whether different indices along `dim` always have different places.
  bool separates(unsigned dim) const;
  /// The multiple to which `dim` is padded.
  int64_t getPadMultiple(unsigned dim) const;

  /// A dynamic size gives a dynamic outer extent.
  SmallVector<int64_t> getPhysicalShape(ArrayRef<int64_t> shape) const;
  /// Whether some place may hold no element.
  bool hasPadding(ArrayRef<int64_t> shape) const;
  /// The element's position in the flattened physical array.
  int64_t getOffset(ArrayRef<int64_t> shape, ArrayRef<int64_t> index) const;
  /// The inverse of `getOffset`. Padding gives an index outside `shape`.
  SmallVector<int64_t> getIndex(ArrayRef<int64_t> shape, int64_t offset) const;

  bool operator==(const Layout &) const = default;

private:
  unsigned rank;
  SmallVector<Factor> factors;
};

} // namespace smalti

#endif // SMALTI_DIALECT_SMALTI_IR_LAYOUT_H

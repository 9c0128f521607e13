// One step of a ukernel, for each pair of operand types. A `Product` has:
//
//   Sum                     a vector of accumulators, for kRows rows
//   kParts                  how many multiply-adds take one step
//   loadRhs(Columns)        a part's factors for each column of a Sum
//   loadLhs(row, last, part)  those of its rows, in every lane
//   multiplyAdd(Sum, lhs, rhs)
//
// An `Isa` gives the lane count, and the instructions that its products use.

#ifndef SMALTI_RUNTIME_UKERNELS_PRODUCTS_H
#define SMALTI_RUNTIME_UKERNELS_PRODUCTS_H

#include "Table.h"

namespace smalti::ukernel {

template <typename Element, int Lanes>
using Vector [[gnu::vector_size(sizeof(Element) * Lanes)]] = Element;

template <typename Type>
[[gnu::always_inline]] inline Type load(const void *from) {
  Type value;
  __builtin_memcpy(&value, from, sizeof(value));
  return value;
}

[[gnu::always_inline]] inline const void *advance(const void *from,
                                                  int64_t bytes) {
  return static_cast<const char *>(from) + bytes;
}

/// What a vector's worth of columns has in one part of a step.
struct Columns {
  const void *values, *bases;
  int part;
  uint32_t flip;
};

/// A vector type for each use, and the plainest way to do each job.
template <int Lanes>
struct Vectors {
  static constexpr int kLanes = Lanes;
  using Floats = Vector<f32, Lanes>;
  /// Unsigned, so that sums wrap.
  using Words = Vector<uint32_t, Lanes>;
  using Pairs = Vector<i16, 2 * Lanes>;

  static Floats toFloats(Words small) {
    return __builtin_convertvector(Vector<i32, Lanes>(small), Floats);
  }
  static Floats lowNibblesToFloats(Words words) { return toFloats(words & 15); }
};

/// For a Sum of one row, whose lhs is a 32-bit `Word` in each part.
template <typename Accumulators, typename Word, int Parts = 1>
struct RowProduct {
  using Sum = Accumulators;
  static constexpr int kRows = 1, kParts = Parts;

  static auto loadLhs(const void *row, const void * /*last*/, int part) {
    return load<Word>(advance(row, part * sizeof(Word))) -
           Vector<Word, sizeof(Sum) / sizeof(Word)>{};
  }
  static Sum getRow(const Sum *sums, int /*row*/) { return *sums; }
};

template <typename Isa, typename Lhs, typename Rhs>
struct Product;

template <typename Rhs>
inline constexpr int kCodesInWord = __is_same(Rhs, u4)   ? 8
                                    : __is_same(Rhs, u8) ? 4
                                                         : 1;

template <typename Isa, typename Rhs>
typename Isa::Words loadCodes(Columns columns) {
  return load<typename Isa::Words>(columns.values) ^
         (columns.flip * (__is_same(Rhs, u4) ? 0x11111111 : 0x01010101));
}

template <typename Isa, typename Rhs>
struct Product<Isa, f32, Rhs>
    : RowProduct<typename Isa::Floats, f32, kCodesInWord<Rhs>> {
  using Floats = typename Isa::Floats;

  static Floats loadRhs(Columns columns) {
    if constexpr (kCodesInWord<Rhs> != 1) {
      auto codes = loadCodes<Isa, Rhs>(columns) >>
                   ((columns.part % 4 * 8) + (columns.part / 4 * 4));
      return load<Floats>(columns.bases) + (__is_same(Rhs, u4)
                                                ? Isa::lowNibblesToFloats(codes)
                                                : Isa::toFloats(codes & 255));
    } else if constexpr (__is_same(Rhs, bf16)) {
      return Floats(__builtin_convertvector(
                        load<Vector<uint16_t, Isa::kLanes>>(columns.values),
                        typename Isa::Words)
                    << 16);
    } else {
      return __builtin_convertvector(
          load<Vector<Rhs, Isa::kLanes>>(columns.values), Floats);
    }
  }
  static Floats multiplyAdd(Floats sum, Floats row, Floats columns) {
    return Isa::multiplyAdd(sum, row, columns);
  }
};

template <typename Isa>
struct Product<Isa, bf16, bf16> : RowProduct<typename Isa::Floats, uint32_t> {
  using Words = typename Isa::Words;

  static Words loadRhs(Columns columns) { return load<Words>(columns.values); }
  static auto multiplyAdd(typename Isa::Floats sum, Words row, Words columns) {
    return Isa::addBf16Pairs(sum, row, columns);
  }
};

/// Where bytes would saturate, they are multiplied as 16-bit values.
template <typename Isa, typename Rhs>
struct Product<Isa, i16, Rhs> : RowProduct<typename Isa::Words, uint32_t> {
  using Words = typename Isa::Words;
  using Pairs = typename Isa::Pairs;

  static Pairs loadRhs(Columns columns) {
    return __builtin_convertvector(
        load<Vector<Rhs, 2 * Isa::kLanes>>(columns.values), Pairs);
  }
  static Words multiplyAdd(Words sum, Words row, Pairs columns) {
    return sum + Isa::multiplyPairs(Pairs(row), columns);
  }
};

template <typename Isa, typename Rhs>
struct Product<Isa, i8, Rhs>
    : RowProduct<typename Isa::Words, uint32_t, __is_same(Rhs, u4) ? 2 : 1> {
  using Words = typename Isa::Words;

  static Words loadRhs(Columns columns) {
    Words codes = loadCodes<Isa, Rhs>(columns);
    return __is_same(Rhs, u4) ? (codes >> (4 * columns.part)) & 0x0F0F0F0F
                              : codes;
  }
  static Words multiplyAdd(Words sum, Words row, Words columns) {
    return Isa::addQuads(sum, row, columns);
  }
};

} // namespace smalti::ukernel

#endif // SMALTI_RUNTIME_UKERNELS_PRODUCTS_H

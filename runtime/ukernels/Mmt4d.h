// The body of every mmt4d ukernel, over a `Product` from Products.h. Ukernels
// have no state, allocate nothing and call no library.

#ifndef SMALTI_RUNTIME_UKERNELS_MMT4D_H
#define SMALTI_RUNTIME_UKERNELS_MMT4D_H

#include "Products.h"

namespace smalti::ukernel {

#define SMALTI_UNROLLED _Pragma("GCC unroll 16")

// NOLINTBEGIN(modernize-avoid-c-arrays)

/// The whole tile is computed, from row 0 and vector 0 in place of absent ones.
/// Since those sums are not stored, a constant `rows` or `columns` makes dead
/// code of them.
template <typename Product, typename Lhs, typename Rhs, int M0, int N0, int K0>
[[gnu::always_inline]] inline void mmt4dTile(SMALTI_UKERNEL_PARAMETERS) {
  using Sum = typename Product::Sum;
  constexpr int kLanes = sizeof(Sum) / sizeof(Sum{}[0]), kRows = Product::kRows;
  constexpr int kColumns = kLanes / kRows, kVectors = N0 / kColumns;
  constexpr int kColumnBytes = __is_same(Rhs, u4) ? K0 / 2 : K0 * sizeof(Rhs);
  constexpr int kLineBytes = 64;
  auto locateColumn = [&](int vector) {
    return vector * kColumns < columns ? vector * kColumns : 0;
  };

  Sum sums[M0 / kRows][kVectors] = {};
#pragma GCC unroll 1
  for (int64_t step = 0; step < steps; ++step) {
    SMALTI_UNROLLED
    for (int line = 0; line * kLineBytes < N0 * kColumnBytes; ++line)
      if (line < aheadLines)
        __builtin_prefetch(
            advance(ahead, (step * aheadStride) + (line * kLineBytes)), 0, 2);
    const void *left = advance(lhs, step * K0 * sizeof(Lhs)),
               *right = advance(rhs, step * rhsStride);
    auto locateRow = [&](int row) {
      return advance(left, row < rows ? row * lhsStride : 0);
    };

    SMALTI_UNROLLED
    for (int part = 0; part < Product::kParts; ++part) {
      decltype(Product::loadRhs({})) factors[kVectors];
      SMALTI_UNROLLED
      for (int n = 0; n < kVectors; ++n)
        factors[n] =
            Product::loadRhs({advance(right, locateColumn(n) * kColumnBytes),
                              advance(bases, locateColumn(n) * sizeof(f32)),
                              part, static_cast<uint32_t>(flip)});
      SMALTI_UNROLLED
      for (int m = 0; m < M0 / kRows; ++m) {
        auto row = Product::loadLhs(locateRow(m * kRows),
                                    locateRow((m * kRows) + kRows - 1), part);
        SMALTI_UNROLLED
        for (int n = 0; n < kVectors; ++n)
          sums[m][n] = Product::multiplyAdd(sums[m][n], row, factors[n]);
      }
    }
  }

  SMALTI_UNROLLED
  for (int m = 0; m < M0; ++m) {
    SMALTI_UNROLLED
    for (int n = 0; n < N0 / kLanes; ++n) {
      if (m >= rows || n * kLanes >= columns)
        continue;
      Sum sum = Product::getRow(&sums[m / kRows][n * kRows], m % kRows);
      char *slot =
          static_cast<char *>(tile) + (((m * N0 / kLanes) + n) * sizeof(Sum));
      if (accumulate != 0)
        sum += load<Sum>(slot);
      __builtin_memcpy(slot, &sum, sizeof(sum));
    }
  }
}

// NOLINTEND(modernize-avoid-c-arrays)

} // namespace smalti::ukernel

/// Defines one row of the table, from the `Isa` in scope.
#define SMALTI_DEFINE_UKERNEL(ISA, LHS, RHS, ACC, M0, N0, K0)                  \
  extern "C" void SMALTI_UKERNEL_NAME(ISA, LHS, RHS, ACC, M0, N0,              \
                                      K0)(SMALTI_UKERNEL_PARAMETERS) {         \
    mmt4dTile<Product<Isa, LHS, RHS>, LHS, RHS, M0, N0, K0>(                   \
        tile, lhs, rhs, bases, ahead, accumulate, rows, columns, steps,        \
        lhsStride, rhsStride, flip, aheadStride, aheadLines);                  \
  }

#endif // SMALTI_RUNTIME_UKERNELS_MMT4D_H

// The body of every mmt4d ukernel. An instruction set supplies a `Product` for
// each pair of operand types:
//
//   Sum                          a vector of accumulators
//   loadRhs(const Rhs *)         K0 values for each lane of Sum
//   loadLhs(const Lhs *)         one row's K0 values, in every lane
//   multiplyAdd(Sum, lhs, rhs)
//
// Ukernels have no state, allocate nothing and call no library.

#ifndef SMALTI_RUNTIME_UKERNELS_MMT4D_H
#define SMALTI_RUNTIME_UKERNELS_MMT4D_H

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

/// A Product whose `loadRhs` adds a constant to each value, to suit an
/// unsigned instruction, also sums that constant times each row of the lhs.
template <typename Product>
concept OffsetsRhs = requires { Product::kRhsOffset; };

template <typename Product, typename Lhs, typename Rhs, int M0, int N0, int K0>
[[gnu::always_inline]] inline void mmt4dTile(void *tile, const Lhs *lhs,
                                             const Rhs *rhs, int64_t steps,
                                             bool accumulate) {
  using Sum = typename Product::Sum;
  constexpr int kLanes = sizeof(Sum) / sizeof(Sum{}[0]);
  constexpr int kVectors = N0 / kLanes;
  static_assert(N0 % kLanes == 0);

  Sum sums[M0][kVectors] = {};
  [[maybe_unused]] Sum rowExcess = {};
#pragma GCC unroll 2
  for (int64_t step = 0; step < steps; ++step) {
    decltype(Product::loadRhs(rhs)) columns[kVectors];
#pragma GCC unroll 16
    for (int n = 0; n < kVectors; ++n)
      columns[n] = Product::loadRhs(rhs + (n * kLanes * K0));
#pragma GCC unroll 16
    for (int m = 0; m < M0; ++m) {
      auto row = Product::loadLhs(lhs + (m * K0));
#pragma GCC unroll 16
      for (int n = 0; n < kVectors; ++n)
        sums[m][n] = Product::multiplyAdd(sums[m][n], row, columns[n]);
    }
    if constexpr (OffsetsRhs<Product>)
      rowExcess = Product::template addRowExcess<M0>(rowExcess, lhs);
    lhs += M0 * K0;
    rhs += N0 * K0;
  }

#pragma GCC unroll 16
  for (int m = 0; m < M0; ++m) {
#pragma GCC unroll 16
    for (int n = 0; n < kVectors; ++n) {
      char *slot =
          static_cast<char *>(tile) + ((m * kVectors + n) * sizeof(Sum));
      Sum sum = sums[m][n];
      if constexpr (OffsetsRhs<Product>)
        sum -= rowExcess[m];
      if (accumulate)
        sum += load<Sum>(slot);
      __builtin_memcpy(slot, &sum, sizeof(sum));
    }
  }
}

} // namespace smalti::ukernel

/// Defines one row of the table, from the `Product` template in scope.
#define SMALTI_DEFINE_UKERNEL(ISA, LHS, RHS, ACC, M0, N0, K0)                  \
  extern "C" void SMALTI_UKERNEL_NAME(ISA, LHS, RHS, ACC, M0, N0, K0)(         \
      void *tile, const void *lhs, const void *rhs, int64_t steps,             \
      bool accumulate) {                                                       \
    mmt4dTile<Product<LHS, RHS>, LHS, RHS, M0, N0, K0>(                        \
        tile, static_cast<const LHS *>(lhs), static_cast<const RHS *>(rhs),    \
        steps, accumulate);                                                    \
  }

#endif // SMALTI_RUNTIME_UKERNELS_MMT4D_H

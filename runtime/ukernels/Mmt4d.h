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

  // A single row would wait for each multiply-add, so steps take turns among
  // several sets of sums.
  constexpr int kSets = M0 == 1 ? 4 : 1;
  Sum sums[kSets][M0][kVectors] = {};
  [[maybe_unused]] Sum rowExcess[kSets] = {};
  auto addStep = [&](int set) __attribute__((always_inline)) {
    decltype(Product::loadRhs(rhs)) columns[kVectors];
#pragma GCC unroll 16
    for (int n = 0; n < kVectors; ++n)
      columns[n] = Product::loadRhs(rhs + (n * kLanes * K0));
#pragma GCC unroll 16
    for (int m = 0; m < M0; ++m) {
      auto row = Product::loadLhs(lhs + (m * K0));
#pragma GCC unroll 16
      for (int n = 0; n < kVectors; ++n)
        sums[set][m][n] =
            Product::multiplyAdd(sums[set][m][n], row, columns[n]);
    }
    if constexpr (OffsetsRhs<Product>)
      rowExcess[set] = Product::template addRowExcess<M0>(rowExcess[set], lhs);
    lhs += M0 * K0;
    rhs += N0 * K0;
  };
  constexpr int kUnrolled = kSets == 1 ? 2 : kSets;
#pragma GCC unroll 1
  for (int64_t left = steps / kUnrolled; left > 0; --left) {
#pragma GCC unroll 16
    for (int step = 0; step < kUnrolled; ++step)
      addStep(step % kSets);
  }
#pragma GCC unroll 1
  for (int64_t left = steps % kUnrolled; left > 0; --left)
    addStep(0);

#pragma GCC unroll 16
  for (int m = 0; m < M0; ++m) {
#pragma GCC unroll 16
    for (int n = 0; n < kVectors; ++n) {
      char *slot =
          static_cast<char *>(tile) + ((m * kVectors + n) * sizeof(Sum));
      Sum sum = sums[0][m][n];
#pragma GCC unroll 16
      for (int set = 0; set < kSets; ++set) {
        if (set != 0)
          sum += sums[set][m][n];
        if constexpr (OffsetsRhs<Product>)
          sum -= rowExcess[set][m];
      }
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

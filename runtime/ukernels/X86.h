// Products that AVX2 and AVX-512 compute alike, over an `Isa` that gives the
// lane count and three instructions.

#ifndef SMALTI_RUNTIME_UKERNELS_X86_H
#define SMALTI_RUNTIME_UKERNELS_X86_H

#include "Mmt4d.h"

#include <immintrin.h>

namespace smalti::ukernel {

/// Keeps multiply-adds in the order written. Left free, the compiler regroups
/// them and runs out of registers.
template <typename Sum>
[[gnu::always_inline]] inline Sum pinOrder(Sum sum) {
  asm volatile("" : "+v"(sum));
  return sum;
}

template <typename Isa, typename Lhs, typename Rhs>
struct X86Product;

template <typename Isa, typename Rhs>
struct X86Product<Isa, f32, Rhs> {
  using Sum = Vector<f32, Isa::kLanes>;
  static Sum loadRhs(const f32 *from) { return load<Sum>(from); }
  static Sum loadRhs(const f16 *from) { return Isa::loadHalves(from); }
  static Sum loadRhs(const bf16 *from) {
    return Sum(
        __builtin_convertvector(load<Vector<uint16_t, Isa::kLanes>>(from),
                                Vector<uint32_t, Isa::kLanes>)
        << 16);
  }
  static Sum loadLhs(const f32 *from) { return load<f32>(from) - Sum{}; }
  static Sum multiplyAdd(Sum sum, Sum row, Sum columns) {
    return pinOrder<Sum>(Isa::fusedMultiplyAdd(row, columns, sum));
  }
};

/// Bytes are multiplied as 16-bit values: vpmaddubsw would saturate.
template <typename Isa, typename Rhs>
struct X86Product<Isa, i16, Rhs> {
  using Sum = Vector<uint32_t, Isa::kLanes>;
  using Pairs = Vector<i16, 2 * Isa::kLanes>;
  static Pairs loadRhs(const Rhs *from) {
    return __builtin_convertvector(load<Vector<Rhs, 2 * Isa::kLanes>>(from),
                                   Pairs);
  }
  static Pairs loadLhs(const i16 *from) {
    return Pairs(Sum{} + load<uint32_t>(from));
  }
  static Sum multiplyAdd(Sum sum, Pairs row, Pairs columns) {
    return pinOrder(sum + Sum(Isa::multiplyPairs(row, columns)));
  }
};

} // namespace smalti::ukernel

#endif // SMALTI_RUNTIME_UKERNELS_X86_H

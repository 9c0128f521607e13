// Ukernels in the compiler's own vector types, for any CPU.

#include "Mmt4d.h"

namespace smalti::ukernel {
namespace {

template <typename Lhs, typename Rhs>
struct Product;

template <>
struct Product<f32, f32> {
  using Sum = Vector<f32, 4>;
  static Sum loadRhs(const f32 *from) { return load<Sum>(from); }
  static f32 loadLhs(const f32 *from) { return load<f32>(from); }
  static Sum multiplyAdd(Sum sum, f32 row, Sum columns) {
    return sum + (row * columns);
  }
};

template <>
struct Product<i16, i16> {
  // Unsigned, so that sums wrap.
  using Sum = Vector<uint32_t, 4>;
  using Pairs = Vector<i16, 8>;
  static Pairs loadRhs(const i16 *from) { return load<Pairs>(from); }
  static Pairs loadLhs(const i16 *from) {
    return Pairs(Sum{} + load<uint32_t>(from));
  }
  static Sum multiplyAdd(Sum sum, Pairs row, Pairs columns) {
    using Wide = Vector<i32, 8>;
    Wide products = __builtin_convertvector(row, Wide) *
                    __builtin_convertvector(columns, Wide);
    return sum + (Sum(__builtin_shufflevector(products, products, 0, 2, 4, 6)) +
                  Sum(__builtin_shufflevector(products, products, 1, 3, 5, 7)));
  }
};

} // namespace

SMALTI_UKERNELS_PORTABLE(SMALTI_DEFINE_UKERNEL)

} // namespace smalti::ukernel

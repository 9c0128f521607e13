#include "X86.h"

namespace smalti::ukernel {
namespace {

template <typename Lhs, typename Rhs>
struct Product;

/// vpdpbusd multiplies unsigned by signed bytes, so the rhs is moved up by 128.
template <>
struct Product<i8, i8> {
  using Sum = Vector<uint32_t, 16>;
  using Bytes = Vector<uint8_t, 64>;
  static constexpr uint8_t kRhsOffset = 128;

  static Bytes loadRhs(const i8 *from) {
    return load<Bytes>(from) ^ kRhsOffset;
  }
  static __m512i loadLhs(const i8 *from) {
    return _mm512_set1_epi32(load<i32>(from));
  }
  static Sum multiplyAdd(Sum sum, __m512i row, Bytes columns) {
    return pinOrder(
        Sum(_mm512_dpbusd_epi32(__m512i(sum), __m512i(columns), row)));
  }
  /// Lane m gains what the offset added to row m in this step.
  template <int M0>
  static Sum addRowExcess(Sum excess, const i8 *rows) {
    return multiplyAdd(excess, _mm512_maskz_loadu_epi32((1 << M0) - 1, rows),
                       Bytes{} + kRhsOffset);
  }
};

} // namespace

SMALTI_UKERNELS_AVX512VNNI(SMALTI_DEFINE_UKERNEL)

} // namespace smalti::ukernel

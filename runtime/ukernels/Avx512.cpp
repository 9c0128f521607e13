#include "X86.h"

namespace smalti::ukernel {
namespace {

struct Avx512 {
  static constexpr int kLanes = 16;
  static __m512 loadHalves(const f16 *from) {
    return _mm512_cvtph_ps(load<__m256i>(from));
  }
  static __m512 fusedMultiplyAdd(__m512 a, __m512 b, __m512 c) {
    return _mm512_fmadd_ps(a, b, c);
  }
  static __m512i multiplyPairs(Vector<i16, 32> a, Vector<i16, 32> b) {
    return _mm512_madd_epi16(__m512i(a), __m512i(b));
  }
};

template <typename Lhs, typename Rhs>
using Product = X86Product<Avx512, Lhs, Rhs>;

} // namespace

SMALTI_UKERNELS_AVX512(SMALTI_DEFINE_UKERNEL)

} // namespace smalti::ukernel

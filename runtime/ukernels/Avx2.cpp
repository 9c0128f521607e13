#include "X86.h"

namespace smalti::ukernel {
namespace {

struct Avx2 {
  static constexpr int kLanes = 8;
  static __m256 loadHalves(const f16 *from) {
    return _mm256_cvtph_ps(load<__m128i>(from));
  }
  static __m256 fusedMultiplyAdd(__m256 a, __m256 b, __m256 c) {
    return _mm256_fmadd_ps(a, b, c);
  }
  static __m256i multiplyPairs(Vector<i16, 16> a, Vector<i16, 16> b) {
    return _mm256_madd_epi16(__m256i(a), __m256i(b));
  }
};

template <typename Lhs, typename Rhs>
using Product = X86Product<Avx2, Lhs, Rhs>;

} // namespace

SMALTI_UKERNELS_AVX2(SMALTI_DEFINE_UKERNEL)

} // namespace smalti::ukernel

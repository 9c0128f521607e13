#include "Mmt4d.h"

#include <immintrin.h>

namespace smalti::ukernel {
namespace {

struct Isa : Vectors<8> {
  static Floats multiplyAdd(Floats sum, Floats a, Floats b) {
    return _mm256_fmadd_ps(a, b, sum);
  }
  static Words multiplyPairs(Pairs a, Pairs b) {
    return Words(_mm256_madd_epi16(__m256i(a), __m256i(b)));
  }
  /// Only for nibbles, whose pairs of products cannot saturate.
  static Words addQuads(Words sum, Words row, Words codes) {
    return sum + multiplyPairs(
                     Pairs(_mm256_maddubs_epi16(__m256i(codes), __m256i(row))),
                     Pairs{} + 1);
  }
};

} // namespace

SMALTI_UKERNELS_AVX2(SMALTI_DEFINE_UKERNEL)

} // namespace smalti::ukernel

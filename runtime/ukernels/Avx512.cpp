#include "Mmt4d.h"

#include <immintrin.h>

namespace smalti::ukernel {
namespace {

struct Isa : Vectors<16> {
  static Floats multiplyAdd(Floats sum, Floats a, Floats b) {
    return _mm512_fmadd_ps(a, b, sum);
  }
  static Floats lowNibblesToFloats(Words words) {
    return _mm512_permutexvar_ps(
        __m512i(words),
        Floats{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15});
  }
  static Words multiplyPairs(Pairs a, Pairs b) {
    return Words(_mm512_madd_epi16(__m512i(a), __m512i(b)));
  }
  /// Only for nibbles, whose pairs of products cannot saturate.
  static Words addQuads(Words sum, Words row, Words codes) {
    return sum + multiplyPairs(
                     Pairs(_mm512_maddubs_epi16(__m512i(codes), __m512i(row))),
                     Pairs{} + 1);
  }
};

} // namespace

SMALTI_UKERNELS_AVX512(SMALTI_DEFINE_UKERNEL)

} // namespace smalti::ukernel

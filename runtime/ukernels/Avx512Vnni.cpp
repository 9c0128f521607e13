#include "Mmt4d.h"

#include <immintrin.h>

namespace smalti::ukernel {
namespace {

struct Isa : Vectors<16> {
  static Words addQuads(Words sum, Words row, Words codes) {
    return Words(
        _mm512_dpbusd_epi32(__m512i(sum), __m512i(codes), __m512i(row)));
  }
};

} // namespace

SMALTI_UKERNELS_AVX512VNNI(SMALTI_DEFINE_UKERNEL)

} // namespace smalti::ukernel

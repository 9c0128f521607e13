#include "Mmt4d.h"

#include <immintrin.h>

namespace smalti::ukernel {
namespace {

struct Isa : Vectors<8> {
  static Words addQuads(Words sum, Words row, Words codes) {
    return Words(
        _mm256_dpbusd_avx_epi32(__m256i(sum), __m256i(codes), __m256i(row)));
  }
};

} // namespace

SMALTI_UKERNELS_AVXVNNI(SMALTI_DEFINE_UKERNEL)

} // namespace smalti::ukernel

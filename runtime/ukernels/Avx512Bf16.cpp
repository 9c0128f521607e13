#include "Mmt4d.h"

#include <immintrin.h>

namespace smalti::ukernel {
namespace {

struct Isa : Vectors<16> {
  static Floats addBf16Pairs(Floats sum, Words a, Words b) {
    return _mm512_dpbf16_ps(sum, __m512bh(a), __m512bh(b));
  }
};

} // namespace

SMALTI_UKERNELS_AVX512BF16(SMALTI_DEFINE_UKERNEL)

} // namespace smalti::ukernel

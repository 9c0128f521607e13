#include "Mmt4d.h"

#include <arm_neon.h>

namespace smalti::ukernel {
namespace {

struct Isa : Vectors<4> {
  static Floats multiplyAdd(Floats sum, Floats a, Floats b) {
    return vfmaq_f32(sum, a, b);
  }
  static Words multiplyPairs(Pairs a, Pairs b) {
    return Words(vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)),
                            vmull_high_s16(a, b)));
  }
};

} // namespace

SMALTI_UKERNELS_NEON(SMALTI_DEFINE_UKERNEL)

} // namespace smalti::ukernel

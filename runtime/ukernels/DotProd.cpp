#include "Mmt4d.h"

#include <arm_neon.h>

namespace smalti::ukernel {
namespace {

struct Isa : Vectors<4> {
  static Words addQuads(Words sum, Words a, Words b) {
    return Words(vdotq_s32(int32x4_t(sum), int8x16_t(a), int8x16_t(b)));
  }
};

} // namespace

SMALTI_UKERNELS_DOTPROD(SMALTI_DEFINE_UKERNEL)

} // namespace smalti::ukernel

// Ukernels in the compiler's own vector types, for any x86-64 CPU.

#include "Mmt4d.h"

namespace smalti::ukernel {
namespace {

struct Isa : Vectors<4> {
  static Floats multiplyAdd(Floats sum, Floats a, Floats b) {
    return sum + (a * b);
  }
  static Words multiplyPairs(Pairs a, Pairs b) {
    using Wide = Vector<i32, 8>;
    Wide products =
        __builtin_convertvector(a, Wide) * __builtin_convertvector(b, Wide);
    return Words(__builtin_shufflevector(products, products, 0, 2, 4, 6)) +
           Words(__builtin_shufflevector(products, products, 1, 3, 5, 7));
  }
};

} // namespace

SMALTI_UKERNELS_PORTABLE(SMALTI_DEFINE_UKERNEL)

} // namespace smalti::ukernel

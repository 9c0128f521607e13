#include "Mmt4d.h"

#include <arm_neon.h>

namespace smalti::ukernel {
namespace {
struct Isa;
} // namespace

/// A Sum is two rows of two columns.
template <>
struct Product<Isa, i8, i8> {
  using Sum = Vector<uint32_t, 4>;
  static constexpr int kRows = 2, kParts = 1;

  static int8x16_t loadRhs(Columns columns) {
    return load<int8x16_t>(columns.values);
  }
  static int8x16_t loadLhs(const void *row, const void *last, int /*part*/) {
    return vcombine_s8(load<int8x8_t>(row), load<int8x8_t>(last));
  }
  static Sum multiplyAdd(Sum sum, int8x16_t rows, int8x16_t columns) {
    return Sum(vmmlaq_s32(int32x4_t(sum), rows, columns));
  }
  static Sum getRow(const Sum *sums, int row) {
    return row == 0 ? __builtin_shufflevector(sums[0], sums[1], 0, 1, 4, 5)
                    : __builtin_shufflevector(sums[0], sums[1], 2, 3, 6, 7);
  }
};

SMALTI_UKERNELS_I8MM(SMALTI_DEFINE_UKERNEL)

} // namespace smalti::ukernel

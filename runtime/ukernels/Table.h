// The one list of ukernels. It drives their definitions, the compiler's choice
// among them, and their tests.

#ifndef SMALTI_RUNTIME_UKERNELS_TABLE_H
#define SMALTI_RUNTIME_UKERNELS_TABLE_H

// NOLINTNEXTLINE(modernize-deprecated-headers): a cross build has no C++
// library.
#include <stdint.h>

// X(isa, lhs, rhs, accumulator, M0, N0, K0). The types are those of the packed
// operands: packing widens an operand to the type that its ukernel takes. Of
// two that can do a product, the earlier is the better for few rows.
// clang-format off
#define SMALTI_UKERNELS_PORTABLE(X)                                            \
  X(portable, f32, f32, f32, 4, 8, 1)                                          \
  X(portable, i16, i16, i32, 4, 8, 2)

#define SMALTI_UKERNELS_AVX2(X)                                                \
  X(avx2, f32, u4, f32, 4, 16, 8)                                              \
  X(avx2, f32, u8, f32, 4, 16, 4)                                              \
  X(avx2, f32, f16, f32, 6, 16, 1)                                             \
  X(avx2, f32, bf16, f32, 6, 16, 1)                                            \
  X(avx2, f32, f32, f32, 6, 16, 1)                                             \
  X(avx2, i8, u4, i32, 4, 16, 8)                                               \
  X(avx2, i16, i8, i32, 6, 16, 2)                                              \
  X(avx2, i16, i16, i32, 6, 16, 2)

#define SMALTI_UKERNELS_AVXVNNI(X)                                             \
  X(avxvnni, i8, u4, i32, 4, 16, 8)                                            \
  X(avxvnni, i8, u8, i32, 6, 16, 4)

#define SMALTI_UKERNELS_AVX512(X)                                              \
  X(avx512, f32, u4, f32, 4, 64, 8)                                            \
  X(avx512, f32, u8, f32, 4, 64, 4)                                            \
  X(avx512, f32, f16, f32, 6, 64, 1)                                           \
  X(avx512, f32, bf16, f32, 6, 64, 1)                                          \
  X(avx512, f32, f32, f32, 6, 64, 1)                                           \
  X(avx512, i8, u4, i32, 4, 64, 8)                                             \
  X(avx512, i16, i8, i32, 6, 64, 2)                                            \
  X(avx512, i16, i16, i32, 6, 64, 2)

#define SMALTI_UKERNELS_AVX512VNNI(X)                                          \
  X(avx512vnni, i8, u4, i32, 4, 64, 8)                                         \
  X(avx512vnni, i8, u8, i32, 6, 64, 4)

#define SMALTI_UKERNELS_AVX512BF16(X)                                          \
  X(avx512bf16, bf16, bf16, f32, 6, 64, 2)

#define SMALTI_UKERNELS_NEON(X)                                                \
  X(neon, f32, u4, f32, 4, 16, 8)                                              \
  X(neon, f32, u8, f32, 4, 16, 4)                                              \
  X(neon, f32, f16, f32, 6, 16, 1)                                             \
  X(neon, f32, bf16, f32, 6, 16, 1)                                            \
  X(neon, f32, f32, f32, 6, 16, 1)                                             \
  X(neon, i16, i8, i32, 4, 16, 2)                                              \
  X(neon, i16, i16, i32, 4, 16, 2)

#define SMALTI_UKERNELS_DOTPROD(X)                                             \
  X(dotprod, i8, u4, i32, 4, 16, 8)                                            \
  X(dotprod, i8, i8, i32, 6, 16, 4)

#define SMALTI_UKERNELS_I8MM(X)                                                \
  X(i8mm, i8, i8, i32, 6, 16, 8)

// Best instruction set first.
#define SMALTI_UKERNELS_X86_64(X)                                              \
  SMALTI_UKERNELS_AVX512BF16(X)                                                \
  SMALTI_UKERNELS_AVX512VNNI(X)                                                \
  SMALTI_UKERNELS_AVX512(X)                                                    \
  SMALTI_UKERNELS_AVXVNNI(X)                                                   \
  SMALTI_UKERNELS_AVX2(X)                                                      \
  SMALTI_UKERNELS_PORTABLE(X)

#define SMALTI_UKERNELS_AARCH64(X)                                             \
  SMALTI_UKERNELS_I8MM(X)                                                      \
  SMALTI_UKERNELS_DOTPROD(X)                                                   \
  SMALTI_UKERNELS_NEON(X)
// clang-format on

#define SMALTI_UKERNEL_NAME(ISA, LHS, RHS, ACC, M0, N0, K0)                    \
  mmt4d_##ISA##_##LHS##_##RHS##_##ACC##_##M0##x##N0##x##K0

namespace smalti::ukernel {

// NOLINTBEGIN(readability-identifier-naming): spelled as MLIR spells them.
using f32 = float;
using f16 = _Float16;
/// The top half of an f32.
enum class bf16 : uint16_t {};
using i8 = int8_t;
using i16 = int16_t;
using i32 = int32_t;
/// Codes: each counts as the unsigned number `code ^ flip`. A column's K0 codes
/// fill a word.
enum class u8 : uint8_t {};
/// The same, two to a byte. Byte j of a word has code j in its low half, and
/// code j + 4 in its high half.
enum class u4 : uint8_t {};

/// The CPU features that each instruction set needs, separated by commas.
namespace features {
#define SMALTI_AVX2 "avx2,fma,f16c"
#define SMALTI_AVX512 SMALTI_AVX2 ",avx512f,avx512bw,avx512dq,avx512vl"
inline constexpr const char *portable = "x86_64";
inline constexpr const char *avx2 = SMALTI_AVX2;
inline constexpr const char *avxvnni = SMALTI_AVX2 ",avxvnni";
inline constexpr const char *avx512 = SMALTI_AVX512;
inline constexpr const char *avx512vnni = SMALTI_AVX512 ",avx512vnni";
inline constexpr const char *avx512bf16 = SMALTI_AVX512 ",avx512bf16";
inline constexpr const char *neon = "aarch64";
inline constexpr const char *dotprod = "aarch64,dotprod";
inline constexpr const char *i8mm = "aarch64,i8mm";
#undef SMALTI_AVX512
#undef SMALTI_AVX2
} // namespace features
// NOLINTEND(readability-identifier-naming)

/// tile[M0][N0] (+)= the sum over `steps` of lhs[M0][K0] x rhs[N0][K0].
///
/// - Only the first `rows` rows and `columns` columns are read and written, the
///   latter in whole vectors. Where those are constants and the call is
///   inlined, what is left is the ukernel of that narrower tile.
/// - Without `accumulate` the tile is not read. No pointer need be aligned.
/// - The strides are the bytes between rows of the lhs, and steps of the rhs.
/// - With float sums, a column's entry of `bases` is added to its codes.
/// - Each step prefetches `aheadLines` cache lines at `ahead`, which then moves
///   on by its stride.
#define SMALTI_UKERNEL_PARAMETERS                                              \
  void *tile, const void *lhs, const void *rhs, const void *bases,             \
      const void *ahead, int64_t accumulate, int64_t rows, int64_t columns,    \
      int64_t steps, int64_t lhsStride, int64_t rhsStride, int64_t flip,       \
      int64_t aheadStride, int64_t aheadLines
using Function = void(SMALTI_UKERNEL_PARAMETERS);

#define SMALTI_DECLARE_UKERNEL(...)                                            \
  extern "C" Function SMALTI_UKERNEL_NAME(__VA_ARGS__);
SMALTI_UKERNELS_X86_64(SMALTI_DECLARE_UKERNEL)
SMALTI_UKERNELS_AARCH64(SMALTI_DECLARE_UKERNEL)
#undef SMALTI_DECLARE_UKERNEL

} // namespace smalti::ukernel

#endif // SMALTI_RUNTIME_UKERNELS_TABLE_H

// The one list of ukernels. It drives their definitions, the compiler's choice
// among them, and their tests.

#ifndef SMALTI_RUNTIME_UKERNELS_TABLE_H
#define SMALTI_RUNTIME_UKERNELS_TABLE_H

#include <cstdint>

// X(isa, lhs, rhs, accumulator, M0, N0, K0). The types are those of the packed
// operands: packing widens an operand to the type that its ukernel takes.
// Narrow tiles keep the N0 and K0 of the full one.
// clang-format off
#define SMALTI_UKERNELS_PORTABLE(X)                                            \
  X(portable, f32, f32, f32, 4, 8, 1)                                          \
  X(portable, f32, f32, f32, 1, 8, 1)                                          \
  X(portable, i16, i16, i32, 4, 8, 2)                                          \
  X(portable, i16, i16, i32, 1, 8, 2)

#define SMALTI_UKERNELS_AVX2(X)                                                \
  X(avx2, f32, f16, f32, 6, 16, 1)                                             \
  X(avx2, f32, f16, f32, 4, 16, 1)                                             \
  X(avx2, f32, f16, f32, 1, 16, 1)                                             \
  X(avx2, f32, bf16, f32, 6, 16, 1)                                            \
  X(avx2, f32, bf16, f32, 4, 16, 1)                                            \
  X(avx2, f32, bf16, f32, 1, 16, 1)                                            \
  X(avx2, f32, f32, f32, 6, 16, 1)                                             \
  X(avx2, f32, f32, f32, 4, 16, 1)                                             \
  X(avx2, f32, f32, f32, 1, 16, 1)                                             \
  X(avx2, i16, i8, i32, 4, 16, 2)                                              \
  X(avx2, i16, i8, i32, 1, 16, 2)                                              \
  X(avx2, i16, i16, i32, 6, 16, 2)                                             \
  X(avx2, i16, i16, i32, 1, 16, 2)

#define SMALTI_UKERNELS_AVX512(X)                                              \
  X(avx512, f32, f16, f32, 12, 32, 1)                                          \
  X(avx512, f32, f16, f32, 8, 32, 1)                                           \
  X(avx512, f32, f16, f32, 4, 32, 1)                                           \
  X(avx512, f32, f16, f32, 1, 32, 1)                                           \
  X(avx512, f32, bf16, f32, 12, 32, 1)                                         \
  X(avx512, f32, bf16, f32, 8, 32, 1)                                          \
  X(avx512, f32, bf16, f32, 4, 32, 1)                                          \
  X(avx512, f32, bf16, f32, 1, 32, 1)                                          \
  X(avx512, f32, f32, f32, 12, 32, 1)                                          \
  X(avx512, f32, f32, f32, 8, 32, 1)                                           \
  X(avx512, f32, f32, f32, 4, 32, 1)                                           \
  X(avx512, f32, f32, f32, 1, 32, 1)                                           \
  X(avx512, i16, i8, i32, 12, 32, 2)                                           \
  X(avx512, i16, i8, i32, 4, 32, 2)                                            \
  X(avx512, i16, i8, i32, 1, 32, 2)                                            \
  X(avx512, i16, i16, i32, 12, 32, 2)                                          \
  X(avx512, i16, i16, i32, 1, 32, 2)

#define SMALTI_UKERNELS_AVX512VNNI(X)                                          \
  X(avx512vnni, i8, i8, i32, 12, 32, 4)                                        \
  X(avx512vnni, i8, i8, i32, 8, 32, 4)                                         \
  X(avx512vnni, i8, i8, i32, 4, 32, 4)                                         \
  X(avx512vnni, i8, i8, i32, 1, 32, 4)

// Best instruction set first.
#define SMALTI_UKERNELS(X)                                                     \
  SMALTI_UKERNELS_AVX512VNNI(X)                                                \
  SMALTI_UKERNELS_AVX512(X)                                                    \
  SMALTI_UKERNELS_AVX2(X)                                                      \
  SMALTI_UKERNELS_PORTABLE(X)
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

/// The CPU features that each instruction set needs, separated by commas.
namespace features {
inline constexpr const char *portable = "";
inline constexpr const char *avx2 = "avx2,fma,f16c";
inline constexpr const char *avx512 =
    "avx2,fma,f16c,avx512f,avx512bw,avx512dq,avx512vl";
inline constexpr const char *avx512vnni =
    "avx2,fma,f16c,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni";
} // namespace features
// NOLINTEND(readability-identifier-naming)

/// tile[M0][N0] (+)= the sum over `steps` of lhs[M0][K0] x rhs[N0][K0].
/// Without `accumulate` the tile is not read. No pointer need be aligned.
using Function = void(void *tile, const void *lhs, const void *rhs,
                      int64_t steps, bool accumulate);

#define SMALTI_DECLARE_UKERNEL(...)                                            \
  extern "C" Function SMALTI_UKERNEL_NAME(__VA_ARGS__);
SMALTI_UKERNELS(SMALTI_DECLARE_UKERNEL)
#undef SMALTI_DECLARE_UKERNEL

} // namespace smalti::ukernel

#endif // SMALTI_RUNTIME_UKERNELS_TABLE_H

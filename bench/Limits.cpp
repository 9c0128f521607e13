// What one core of this machine can do at best, for limits.py.

#include <immintrin.h>

#include <array>
#include <cstddef>
#include <cstdint>

#ifdef __AVX512F__
using Floats = __m512;
using Words = __m512i;
#define SMALTI_WIDEST(NAME) _mm512_##NAME
#else
using Floats = __m256;
using Words = __m256i;
#define SMALTI_WIDEST(NAME) _mm256_##NAME
#endif

/// The multiplications and additions in `trips` rounds of independent steps.
template <typename Sum>
static double repeat(int64_t trips, int perLane, auto step) {
  constexpr int kChains = 12;
  std::array<Sum, kChains> sums{};
  Sum factor{};
  for (int64_t trip = 0; trip < trips; ++trip) {
#pragma GCC unroll 12
    for (Sum &sum : sums) {
      asm volatile("" : "+v"(factor));
      sum = step(sum, factor);
      asm volatile("" : "+v"(sum));
    }
  }
  return 2.0 * static_cast<double>(trips) * kChains * perLane * sizeof(Sum) / 4;
}

extern "C" {

double runF32(int64_t trips) {
  return repeat<Floats>(trips, 1, [](Floats sum, Floats x) {
    return SMALTI_WIDEST(fmadd_ps)(x, x, sum);
  });
}

double runBf16(int64_t trips) {
#ifdef __AVX512BF16__
  return repeat<Floats>(trips, 2, [](Floats sum, Floats x) {
    return _mm512_dpbf16_ps(sum, __m512bh(x), __m512bh(x));
  });
#else
  return runF32(trips);
#endif
}

double runI8(int64_t trips) {
#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
  return repeat<Words>(trips, 4, [](Words sum, Words x) {
    return SMALTI_WIDEST(dpbusd_epi32)(sum, x, x);
  });
#else
  return repeat<Words>(trips, 2, [](Words sum, Words x) {
    return SMALTI_WIDEST(add_epi32)(sum, SMALTI_WIDEST(madd_epi16)(x, x));
  });
#endif
}

/// Reads every cache line.
uint64_t readAll(const uint64_t *words, size_t bytes) {
  constexpr size_t kLineWords = 8, kAhead = 512;
  uint64_t sum = 0;
  for (size_t at = 0; at + kAhead < bytes / sizeof(uint64_t);
       at += kLineWords) {
    __builtin_prefetch(words + at + kAhead, 0, 2);
    sum += words[at];
  }
  return sum;
}

} // extern "C"

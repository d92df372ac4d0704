// Vectors as wide as the compiler's flags allow. Only this file knows an instruction set.
#pragma once

#include <cstdint>

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "kernels/kernels.hpp"

#define FDSC_UNROLL _Pragma("GCC unroll 16")

namespace fdsc::kernels::FDSC_LEVEL {

// A register tile has 6 rows of `tile_vectors` accumulators; the rest of the registers feed it.
#if defined(__AVX512F__)
constexpr int vector_bytes = 64, tile_vectors = 4;
#elif defined(__AVX2__)
constexpr int vector_bytes = 32, tile_vectors = 2;
#elif defined(__aarch64__)
constexpr int vector_bytes = 16, tile_vectors = 4;
#else
constexpr int vector_bytes = 16, tile_vectors = 2;
#endif

template <class T, int Bytes>
struct VectorOf {
  // GCC ignores the attribute in a dependent alias declaration.
  typedef T type __attribute__((vector_size(Bytes)));  // NOLINT(modernize-use-using)
};

template <class T, int Bytes = vector_bytes>
using Vector = typename VectorOf<T, Bytes>::type;
using Floats = Vector<float>;
using Ints = Vector<std::int32_t>;

template <class T>
constexpr Index lanes_of = vector_bytes / sizeof(T);
constexpr Index lanes = lanes_of<float>;

template <class T, int Bytes = vector_bytes>
inline Vector<T, Bytes> load(const T* from) {
  Vector<T, Bytes> value;
  __builtin_memcpy(&value, from, Bytes);
  return value;
}

template <class T, class V>
inline void store(T* to, V value) {
  __builtin_memcpy(to, &value, sizeof value);
}

template <class V>
inline V larger(V a, V b) {
  return a > b ? a : b;
}

template <class V>
inline V smaller(V a, V b) {
  return a < b ? a : b;
}

inline Floats magnitude(Floats value) { return (Floats)((Ints)value & 0x7fffffff); }

/// Combines the lanes by halves.
template <class T, int Bytes, class Combine>
inline T fold(Vector<T, Bytes> value, Combine combine) {
  if constexpr (Bytes == 2 * sizeof(T)) {
    return combine(value[0], value[1]);
  } else {
    Vector<T, Bytes / 2> halves[2];
    __builtin_memcpy(halves, &value, Bytes);
    return fold<T, Bytes / 2>(combine(halves[0], halves[1]), combine);
  }
}

template <class T, int Bytes = vector_bytes>
inline T sum(Vector<T, Bytes> value) {
  return fold<T, Bytes>(value, [](auto a, auto b) { return a + b; });
}

template <class T>
inline T largest(Vector<T> value) {
  return fold<T, vector_bytes>(value, [](auto a, auto b) { return larger(a, b); });
}

template <class Real>
inline Real dot(const Real* a, const Real* b, Index count) {
  Vector<Real> total{};
  for (Index i = 0; i < count; i += lanes_of<Real>) total += load(a + i) * load(b + i);
  return sum<Real>(total);
}

template <class Real>
inline void subtract(Real* from, Real factor, const Real* vector, Index count) {
  for (Index i = 0; i < count; i += lanes_of<Real>) {
    store(from + i, load(from + i) - factor * load(vector + i));
  }
}

template <class Real>
inline void rescale(Real* values, Real factor, Index count) {
  for (Index i = 0; i < count; i += lanes_of<Real>) store(values + i, load(values + i) * factor);
}

/// A bit for each lane in which a >= b.
inline unsigned at_least(Floats a, Floats b) {
#if defined(__AVX512F__)
  return _mm512_cmp_ps_mask(a, b, _CMP_GE_OQ);
#elif defined(__AVX2__)
  return _mm256_movemask_ps((Floats)(a >= b));
#elif defined(__SSE2__)
  return _mm_movemask_ps((Floats)(a >= b));
#else
  return sum<std::int32_t>((a >= b) & Ints{1, 2, 4, 8});
#endif
}

inline Floats splat(float value) { return value - Floats{}; }

/// Multiplies pairs of 16-bit integers, and adds each pair's products.
inline Ints multiply_pairs(Ints a, Ints b) {
#if defined(__AVX512BW__)
  return (Ints)_mm512_madd_epi16((__m512i)a, (__m512i)b);
#elif defined(__AVX2__)
  return (Ints)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#elif defined(__SSE2__)
  return (Ints)_mm_madd_epi16((__m128i)a, (__m128i)b);
#elif defined(__aarch64__)
  const auto x = (int16x8_t)a, y = (int16x8_t)b;
  return (Ints)vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
#else
  const auto low = [](Ints v) { return (Ints)((Vector<std::uint32_t>)v << 16) >> 16; };
  return low(a) * low(b) + (a >> 16) * (b >> 16);
#endif
}

/// Adds to each lane the dot product of four unsigned and four signed bytes.
inline Ints add_byte_products(Ints total, Ints unsigned_bytes, Ints signed_bytes) {
#if defined(__AVX512VNNI__)
  // GCC copies the accumulator around the intrinsic, and then spills the tile.
  asm("vpdpbusd %2, %1, %0" : "+v"(total) : "v"(unsigned_bytes), "v"(signed_bytes));
  return total;
#else
  using Signed = Vector<std::int16_t>;
  using Unsigned = Vector<std::uint16_t>;
  const auto u = (Unsigned)unsigned_bytes;
  const auto s = (Unsigned)signed_bytes;
  return total + multiply_pairs((Ints)(u & 0xff), (Ints)((Signed)(s << 8) >> 8)) +
         multiply_pairs((Ints)(u >> 8), (Ints)((Signed)s >> 8));
#endif
}

}  // namespace fdsc::kernels::FDSC_LEVEL

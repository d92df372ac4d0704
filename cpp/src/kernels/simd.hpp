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

using Shorts = Vector<std::uint16_t>;  // unsigned, so that sums may wrap on their way

/// Multiplies unsigned by signed bytes, and adds each pair's products, which must fit 16 bits.
inline Shorts multiply_byte_pairs(Ints unsigned_bytes, Ints signed_bytes) {
#if defined(__AVX512BW__)
  return (Shorts)_mm512_maddubs_epi16((__m512i)unsigned_bytes, (__m512i)signed_bytes);
#elif defined(__AVX2__)
  return (Shorts)_mm256_maddubs_epi16((__m256i)unsigned_bytes, (__m256i)signed_bytes);
#else
  using Signed = Vector<std::int16_t>;
  const auto u = (Shorts)unsigned_bytes;
  const auto s = (Shorts)signed_bytes;
  return (u & 0xff) * (Shorts)((Signed)(s << 8) >> 8) + (u >> 8) * (Shorts)((Signed)s >> 8);
#endif
}

#if defined(__AVX512VNNI__)
constexpr bool has_byte_products = true;
#else
constexpr bool has_byte_products = false;
#endif

inline Floats to_floats(Ints values) { return __builtin_convertvector(values, Floats); }

/// To the nearest, and ties to even.
inline Ints rounded(Floats values) {
#if defined(__AVX512F__)
  return (Ints)_mm512_maskz_cvtps_epi32(0xffff, values);
#elif defined(__AVX2__)
  return (Ints)_mm256_cvtps_epi32(values);
#elif defined(__SSE2__)
  return (Ints)_mm_cvtps_epi32(values);
#elif defined(__aarch64__)
  return (Ints)vcvtnq_s32_f32(values);
#else
  for (Index i = 0; i < lanes; ++i) values[i] = __builtin_rintf(values[i]);
  return __builtin_convertvector(values, Ints);
#endif
}

/// Four bytes, a lane for each. GCC would convert them one by one.
inline Vector<std::int32_t, 16> load_four_bytes(const std::uint8_t* from) {
#if defined(__AVX2__)
  return (Vector<std::int32_t, 16>)_mm_cvtepu8_epi32(_mm_loadu_si32(from));
#else
  return Vector<std::int32_t, 16>{from[0], from[1], from[2], from[3]};
#endif
}

/// A byte for each lane.
inline Ints load_bytes(const std::uint8_t* from) {
#if defined(__AVX512F__)
  return (Ints)_mm512_maskz_cvtepu8_epi32(0xffff, (__m128i)load<std::uint8_t, 16>(from));
#elif defined(__AVX2__)
  return (Ints)_mm256_cvtepu8_epi32(_mm_loadu_si64(from));
#else
  return load_four_bytes(from);
#endif
}

/// The lanes of four vectors, one after the other, held to 0..255.
inline Vector<std::uint8_t> to_bytes(const Ints (&v)[4]) {
  using Bytes = Vector<std::uint8_t>;
#if defined(__AVX512BW__)
  const __m512i mixed = _mm512_packus_epi16(_mm512_packs_epi32((__m512i)v[0], (__m512i)v[1]),
                                            _mm512_packs_epi32((__m512i)v[2], (__m512i)v[3]));
  const Ints order{0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  return (Bytes)_mm512_maskz_permutexvar_epi32(0xffff, (__m512i)order, mixed);
#elif defined(__AVX2__)
  const __m256i mixed = _mm256_packus_epi16(_mm256_packs_epi32((__m256i)v[0], (__m256i)v[1]),
                                            _mm256_packs_epi32((__m256i)v[2], (__m256i)v[3]));
  return (Bytes)_mm256_permutevar8x32_epi32(mixed, (__m256i)Ints{0, 4, 1, 5, 2, 6, 3, 7});
#elif defined(__SSE2__)
  return (Bytes)_mm_packus_epi16(_mm_packs_epi32((__m128i)v[0], (__m128i)v[1]),
                                 _mm_packs_epi32((__m128i)v[2], (__m128i)v[3]));
#elif defined(__aarch64__)
  const auto pair = [](Ints a, Ints b) { return vqmovn_high_s32(vqmovn_s32(a), b); };
  return (Bytes)vqmovun_high_s16(vqmovun_s16(pair(v[0], v[1])), pair(v[2], v[3]));
#else
  Bytes bytes;
  for (Index i = 0; i < 4 * lanes; ++i) bytes[i] = smaller(larger(v[i / lanes][i % lanes], 0), 255);
  return bytes;
#endif
}

}  // namespace fdsc::kernels::FDSC_LEVEL

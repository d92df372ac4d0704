// The three bands, and their moments over blocks.
#pragma once

#include "kernels/simd.hpp"

namespace fdsc::kernels::FDSC_LEVEL {

/// A symmetric 7-tap filter, from its centre outwards.
struct Taps {
  float weights[4];
};

// exp(-x^2 / 2 sigma^2), normalised, for the paper's sigma of 1 and 3.
constexpr Taps narrow{{0.39905028F, 0.24203623F, 0.05400558F, 0.00443305F}};
constexpr Taps wide{{0.17524014F, 0.16577007F, 0.14032134F, 0.10628852F}};

template <class At>
inline Floats apply(const Taps& taps, At at) {
  return taps.weights[0] * at(0) + taps.weights[1] * (at(-1) + at(1)) +
         taps.weights[2] * (at(-2) + at(2)) + taps.weights[3] * (at(-3) + at(3));
}

/// Filters a plane that has 3 more pixels on every side, and hands each vector to `use`. It walks
/// down columns, so that the rows filtered across stay in registers.
template <class Use>
inline void blur(const Taps& taps, const float* plane, Index stride, Index rows, Index columns,
                 Use use) {
  for (Index x = 0; x < columns; x += lanes) {
    const auto across = [&](Index y) {
      return apply(taps, [&](int step) { return load(plane + y * stride + x + 3 + step); });
    };
    Floats recent[7];
    FDSC_UNROLL
    for (int y = 0; y < 6; ++y) recent[y + 1] = across(y);
    for (Index y = 0; y < rows; ++y) {
      FDSC_UNROLL
      for (int i = 0; i < 6; ++i) recent[i] = recent[i + 1];
      recent[6] = across(y + 6);
      use(y * stride + x, apply(taps, [&](int step) { return recent[3 + step]; }));
    }
  }
}

inline void split_bands(const BandPlanes& planes) {
  const BandPlanes p = planes;  // a copy, which the stores below cannot alias
  blur(narrow, p.image, p.stride, p.rows + 6, p.columns + 6,
       [&](Index at, Floats value) { store(p.smooth + at, value); });
  blur(wide, p.smooth, p.stride, p.rows, p.columns, [&](Index at, Floats low) {
    const Floats image = load(p.image + at + band_halo * (p.stride + 1));
    const Floats smooth = load(p.smooth + at + 3 * (p.stride + 1));
    store(p.low + at, low);
    store(p.mid + at, smooth - low);
    store(p.high + at, image - smooth);
    store(p.detail + at, image - low);
  });
}

/// Reads one pixel of the bands below and to the right of the blocks.
inline void block_moments(const BandPlanes& p, Index row, Index blocks, BlockMoments* out) {
  constexpr int moments = sizeof(BlockMoments) / sizeof(float);
  const float* top = p.image + row * p.stride + band_halo * (p.stride + 1);
  for (Index x = 0; x < blocks * block_size; x += width) {
    float columns[moments + 1][width];
    for (Index lane = 0; lane < width; lane += lanes) {
      Floats sums[moments + 1] = {};
      // The variance is taken about each column's first pixel, so that little cancels.
      const Floats first = load(top + x + lane);
      sums[8] = splat(__builtin_inff());
      sums[9] = -sums[8];
      for (Index y = row; y < row + block_size; ++y) {
        const Index at = y * p.stride + x + lane;
        const float* image = p.image + at + band_halo * (p.stride + 1);
        const Floats mid = load(p.mid + at), high = load(p.high + at);
        const Floats falling = load(p.high + at + p.stride + 1) - high;
        const Floats rising = load(p.high + at + 1) - load(p.high + at + p.stride);
        const Floats across = falling + rising, down = falling - rising;
        sums[0] += load(p.low + at);
        sums[1] += mid * mid;
        sums[2] += high * high;
        // A float's bits, read as an integer, are nearly its logarithm.
        sums[3] += __builtin_convertvector((Ints)(magnitude(high) + 1e-9F), Floats);
        sums[4] += load(image) == load(image + 1) ? splat(1) : splat(0);
        sums[5] += across * across + down * down;
        sums[6] += across * across - down * down;
        sums[7] += 2 * across * down;
        sums[8] = smaller(sums[8], load(image));
        sums[9] = larger(sums[9], load(image));
        sums[10] += load(image) - first;
        sums[11] += (load(image) - first) * (load(image) - first);
      }
      for (int m = 0; m <= moments; ++m) store(columns[m] + lane, sums[m]);
    }
    for (Index half = 0; half < width && x + half < blocks * block_size; half += block_size) {
      const auto over_block = [&](int m, auto combine) {
        return fold<float, 16>(
            combine(load<float, 16>(columns[m] + half), load<float, 16>(columns[m] + half + 4)),
            combine);
      };
      const auto mean = [&](int m) {
        return over_block(m, [](auto a, auto b) { return a + b; }) / (block_size * block_size);
      };
      for (Index i = half; i < half + block_size; ++i) {
        const float shift = top[x + i] - top[x + half];
        columns[11][i] += shift * (2 * columns[10][i] + block_size * shift);
        columns[10][i] += shift * block_size;
      }
      const auto bits = static_cast<std::int32_t>(mean(3));
      *out = {mean(0),
              mean(1),
              mean(2),
              0,
              mean(4),
              mean(5),
              mean(6),
              mean(7),
              over_block(8, [](auto a, auto b) { return smaller(a, b); }),
              over_block(9, [](auto a, auto b) { return larger(a, b); }),
              mean(11) - mean(10) * mean(10)};
      __builtin_memcpy(&out++->high_magnitude, &bits, sizeof bits);
    }
  }
}

}  // namespace fdsc::kernels::FDSC_LEVEL

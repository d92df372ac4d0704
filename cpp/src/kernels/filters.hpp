// The three bands.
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

/// Filters a plane that has 3 * Gap more pixels on every side, and hands each vector to `use`. It
/// walks down columns, so that the rows filtered across stay in registers.
template <int Gap = 1, class Use>
inline void blur(const Taps& taps, const float* plane, Index stride, Index rows, Index columns,
                 Use use) {
  for (Index x = 0; x < columns; x += lanes) {
    const auto across = [&](Index y) {
      return apply(taps, [&](int step) { return load(plane + y * stride + x + Gap * (3 + step)); });
    };
    for (Index first = 0; first < Gap; ++first) {
      Floats recent[7];
      FDSC_UNROLL
      for (int y = 0; y < 6; ++y) recent[y + 1] = across(first + Gap * y);
      for (Index y = first; y < rows; y += Gap) {
        FDSC_UNROLL
        for (int i = 0; i < 6; ++i) recent[i] = recent[i + 1];
        recent[6] = across(y + 6 * Gap);
        use(y * stride + x, apply(taps, [&](int step) { return recent[3 + step]; }));
      }
    }
  }
}

inline void split_bands(const BandPlanes& planes) {
  const BandPlanes p = planes;  // a copy, which the stores below cannot alias
  const Index diagonal = p.stride + 1;
  blur(narrow, p.image, p.stride, p.rows + 6, p.columns + 6,
       [&](Index at, Floats value) { store(p.smooth + at, value); });
  blur(wide, p.smooth, p.stride, p.rows, p.columns, [&](Index at, Floats low) {
    const Floats image = load(p.image + at + band_halo * diagonal);
    const Floats smooth = load(p.smooth + at + 3 * diagonal);
    store(p.low + at, low);
    store(p.mid + at, smooth - low);
    store(p.high + at, image - smooth);
    store(p.detail + at, image - low);
  });
}

}  // namespace fdsc::kernels::FDSC_LEVEL

#pragma once

#include <cmath>

#include "noise/spectrum.hpp"

namespace fdsc::detail {

/// The four numbers that the networks know a spectrum by, each within about 2 of 0:
/// (log2(low) + 5) / 2 and log2(high) + 1.5, of the bands' shares of the variance; and for streaks,
/// twice the spectrum's mean of cos 2a and of sin 2a, where a is the direction of a frequency.
using Texture = std::array<float, 4>;

inline float low_band_share(const Texture& texture) { return std::exp2(2 * texture[0] - 5); }
inline float high_band_share(const Texture& texture) { return std::exp2(texture[1] - 1.5F); }

/// From 0 to 1, as a very soft kernel or small pixels put so much of the noise in the low band that
/// more than half would stay if that band did.
inline float softness(const Texture& texture) {
  constexpr float tolerated = 0.11F;  // of the variance
  constexpr float ramp = 0.15F;
  return std::clamp((low_band_share(texture) - tolerated) / ramp, 0.0F, 1.0F);
}

/// Of a spectrum with a variance of 1. A series' streaks turn from place to place, so it has none.
inline Texture texture_of(const Spectrum& spectrum) {
  const auto octaves = [&](const Spectrum& band, float fewest) {
    return std::max(std::log2((spectrum * band).variance()), fewest);
  };
  // No spectrum in the training had less in either band.
  return {(octaves(Spectrum::low_band(), -8.5F) + 5) / 2, octaves(Spectrum::high_band(), -6) + 1.5F,
          0, 0};
}

}  // namespace fdsc::detail

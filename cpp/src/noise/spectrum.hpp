#pragma once

#include <array>

#include "fdsc/noise.hpp"
#include "support/matrix.hpp"

namespace fdsc::detail {

/// Noise power at each frequency, in FFT order. Its mean is the variance.
struct Spectrum {
  static constexpr Index size = NoiseModel::spectrum_size;
  static constexpr Index bins = size * size;

  std::array<float, bins> power{};

  static Spectrum white();
  /// The power that the filters of a band pass.
  static const Spectrum& low_band();
  static const Spectrum& mid_band();
  static const Spectrum& high_band();
  static const Spectrum& detail_band();

  /// In cycles a pixel.
  static float frequency(Index index) {
    return static_cast<float>(index < size / 2 ? index : index - size) / size;
  }

  /// From `power_at(down, across)`, a function of the two frequencies.
  template <class Function>
  static Spectrum of(Function power_at) {
    Spectrum result;
    for (Index i = 0; i < bins; ++i) {
      result.power[i] = static_cast<float>(power_at(frequency(i / size), frequency(i % size)));
    }
    return result;
  }

  /// Interpolated, at any frequency.
  float at(float down, float across) const;
  float variance() const;
  Spectrum operator*(const Spectrum& other) const;
  Spectrum normalised() const;
  /// The mean over quarter turns and mirror images.
  Spectrum isotropic() const;
  /// Of the means of 2x2 pixels.
  Spectrum halved() const;
  /// Between the pixels of a square patch.
  Matrix covariance(Index side) const;
};

/// A model's spectrum, checked and scaled to a variance of 1.
Spectrum spectrum_of(const NoiseModel& model);

}  // namespace fdsc::detail

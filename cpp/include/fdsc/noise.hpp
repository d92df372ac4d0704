#pragma once

#include <array>
#include <optional>
#include <vector>

#include "fdsc/execution.hpp"
#include "fdsc/view.hpp"

namespace fdsc {

/// The texture of a series' noise. Its level is not part of the model: each slice gives its own.
struct NoiseModel {
  static constexpr std::size_t spectrum_size = 32;

  /// Noise power, row after row in FFT order (zero frequency first), with a mean of 1.
  std::array<float, spectrum_size * spectrum_size> spectrum{};
  /// The typical standard deviation in the object, in the image's units. For information only.
  double sigma = 0;
};

/// Sets of a few slices. estimate_noise() measures a series from the first set that shows noise (a
/// sigma above 0), so a program that streams can try them in turn, and gets the same model.
FDSC_EXPORT std::vector<std::vector<Index>> noise_samples(Shape series);

/// `water` is how far water lies above air in the image's units; without it, it is found.
FDSC_EXPORT NoiseModel estimate_noise(const Image& image, std::optional<double> water = {},
                                      const Execution& execution = {});

/// estimate_noise()'s sigma alone, which is quicker. It is 0 only if no slice has noise to remove.
FDSC_EXPORT double noise_sigma(const Image& image, std::optional<double> water = {},
                               const Execution& execution = {});

/// Writes the local standard deviation of the noise at every pixel, and 0 at padding. It is the
/// level that the denoiser reads, with or without a model, so `model` may be `{}`.
FDSC_EXPORT void noise_map(const Image& image, const NoiseModel& model, View sigma,
                           std::optional<double> water = {}, const Execution& execution = {});

}  // namespace fdsc

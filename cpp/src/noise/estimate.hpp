#pragma once

#include "noise/survey.hpp"

namespace fdsc::detail {

/// The model of a series, from the slices that noise_sample() names.
NoiseModel estimate_model(const Image& image, std::optional<double> water, Team& team,
                          double share);

}  // namespace fdsc::detail

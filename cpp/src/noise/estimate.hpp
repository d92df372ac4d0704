#pragma once

#include "noise/survey.hpp"

namespace fdsc::detail {

/// estimate_noise(), within another call.
NoiseModel estimate_model(const Image& image, std::optional<double> water, Team& team);

}  // namespace fdsc::detail

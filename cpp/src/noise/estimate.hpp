#pragma once

#include "fdsc/noise.hpp"
#include "support/team.hpp"

namespace fdsc::detail {

/// estimate_noise(), within another call.
NoiseModel estimate_model(const Image& image, std::optional<double> water, Team& team);

}  // namespace fdsc::detail

#pragma once

#include "noise/surveyor.hpp"

namespace fdsc::detail {

/// estimate_noise(), within another call. The surveyor keeps the slices that it was made from.
NoiseModel estimate_model(Surveyor& surveyor, Team& team);

}  // namespace fdsc::detail

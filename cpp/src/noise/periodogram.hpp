#pragma once

#include "noise/level.hpp"

namespace fdsc::detail {

/// The spectrum of the noise in some slices, with a variance of 1; white if they have none.
Spectrum measure_spectrum(const std::vector<Slice>& slices, const std::vector<NoiseLevel>& levels,
                          Team& team);

}  // namespace fdsc::detail

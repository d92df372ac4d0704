#pragma once

#include "noise/surveyor.hpp"

namespace fdsc::detail {

/// The mean periodogram of the slices' flattest windows, with a variance of 1; white without any.
Spectrum measure_spectrum(const std::vector<SurveyedSlice>& slices, Team& team);

}  // namespace fdsc::detail

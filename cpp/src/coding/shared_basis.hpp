// The coordinates that all groups share: the noise is white, and the signal lies in the first few.
#pragma once

#include <vector>

#include "dictionary/data.hpp"
#include "noise/spectrum.hpp"
#include "support/team.hpp"

namespace fdsc::detail {

/// Each matrix takes patches as rows.
struct SharedBasis {
  Matrix from_pixels;
  /// From a patch of the dictionary, as the scan's reconstruction kernel would blur it.
  Matrix from_atoms;
  Matrix to_pixels;
  /// Of the signal in each coordinate, in roughly falling order.
  std::vector<float> variances;
};

SharedBasis shared_basis(const Mixture& mixture, const Spectrum& spectrum, Team& team);

}  // namespace fdsc::detail

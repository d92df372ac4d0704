#pragma once

#include <vector>

#include "dictionary/data.hpp"
#include "noise/spectrum.hpp"
#include "support/team.hpp"

namespace fdsc::detail {

/// A mixture, whitened and diagonalised for one noise spectrum. The local level then only scales a
/// patch, so nothing here depends on it, or on the image's units.
struct GroupFilters {
  /// A group's atoms, in coordinates where the noise is white and the signal nearly uncorrelated.
  struct Group {
    Matrix analysis;   // shared coordinates to coefficients
    Matrix synthesis;  // coefficients to pixels
    Matrix gains;      // for each scale and coefficient
  };

  /// The tables with which kernels::width groups are scored at once.
  struct Panel {
    Matrix analysis;  // leading shared coordinates to [coefficient][group]
    Matrix gains;
    Matrix offsets;
  };

  /// Pixels to shared coordinates: white noise, with the most signal in the first.
  Matrix to_shared;
  /// The first shared coordinates to pixels, shrunk as for a patch that shows nothing but noise.
  Matrix flat_synthesis;
  std::vector<Group> groups;
  std::vector<Panel> panels;
};

struct FilterEffort {
  /// How much of each group takes part in the choice among them.
  Index coordinates;
  Index rank;
  /// Of the iteration that diagonalises a group. After one, 0.01 dB is left to gain.
  int steps;
};

GroupFilters prepare_filters(const Mixture& mixture, const Spectrum& spectrum, FilterEffort effort,
                             Team& team);

}  // namespace fdsc::detail

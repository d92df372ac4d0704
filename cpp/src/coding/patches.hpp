// What the coders over patches share.
#pragma once

#include "coding/coder.hpp"

namespace fdsc::detail {

/// Lays out the patches that cover a region, and splits the bands under them. Then calls
/// `visit(top, left, variance)` for each in row order, with `variance_at(y, x)` of its centre.
/// Those without noise go into the composition as they are, and those that hold nothing but padding
/// are left out.
template <class VarianceAt, class Visit>
void each_noisy_patch(const Slice& slice, const Region& region, const PatchLayout& layout,
                      Workspace& workspace, VarianceAt variance_at, Visit visit) {
  constexpr float negligible = 1e-11F;  // in working units, this is lost in float rounding
  Composition& composition = workspace.composition;
  Bands& bands = workspace.bands;
  composition.begin(layout, slice.shape(), region);
  bands.split(slice, composition.region());
  composition.clear(bands.planes().detail, bands.stride());
  const float centre = static_cast<float>(layout.side - 1) / 2;
  for (const Index top : composition.tops()) {
    const auto [begin, end] = bands.data_columns(top, layout.side);
    for (const Index left : composition.lefts()) {
      if (left + layout.side <= begin || left >= end) continue;
      const float variance = variance_at(top + centre, left + centre);
      if (variance < negligible) {
        composition.add_unchanged(top, left);
      } else {
        visit(top, left, variance);
      }
    }
  }
}

/// `factor` times the noise's variance, as a function of the place.
inline auto variance_of(const NoiseLevel& noise, float factor) {
  return [&noise, factor](float y, float x) {
    const double sigma = noise.sigma_at(y, x);
    return static_cast<float>(sigma * sigma * factor);
  };
}

}  // namespace fdsc::detail

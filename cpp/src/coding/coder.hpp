// What the pipeline asks of FD-SC2 and of the grouped coder alike.
#pragma once

#include "coding/pursuit.hpp"
#include "image/bands.hpp"
#include "image/composition.hpp"
#include "noise/survey.hpp"
#include "support/team.hpp"

namespace fdsc::detail {

/// What a coder's spectrum is multiplied by at each place, in a slice's working units.
struct NoiseLevel {
  const Survey* survey = nullptr;  // null where the level is the same everywhere
  float factor = 0;
  float zoom = 1;  // the survey's pixels for each of the slice's

  float at(float y, float x) const {
    return survey == nullptr ? factor : factor * survey->level_at(y * zoom, x * zoom);
  }
  Streaks streaks_at(float y, float x) const {
    return survey == nullptr ? Streaks{} : survey->streaks_at(y * zoom, x * zoom);
  }
  NoiseLevel times(float ratio) const { return {survey, factor * ratio, zoom}; }
};

/// One thread's memory, which lasts from tile to tile.
struct Workspace {
  Bands bands;
  Bands coarse_bands;
  Composition composition;
  Pursuit<float>::Workspace pursuit;
  Buffer<float> halving;
  Buffer<float> patches;
  Buffer<float> coordinates;
  Buffer<float> coefficients;
  Buffer<float> estimates;
};

/// Calls `visit(top, left, level)` for the tile's patches, in row order. Those without noise go
/// into the composition as they are, and those that hold nothing but padding are left out.
template <class Visit>
void each_noisy_patch(const NoiseLevel& noise, Index side, Workspace& workspace, Visit visit) {
  Composition& composition = workspace.composition;
  const Bands& bands = workspace.bands;
  const float centre = static_cast<float>(side - 1) / 2;
  for (const Index top : composition.tops()) {
    const auto [begin, end] = bands.data_columns(top, side);
    for (const Index left : composition.lefts()) {
      if (left + side <= begin || left >= end) continue;
      const float level = noise.at(top + centre, left + centre);
      if (level < negligible_variance) {
        composition.add_unchanged(top, left);
      } else {
        visit(top, left, level);
      }
    }
  }
}

class Coder {
 public:
  virtual ~Coder() = default;

  /// Adds to the workspace's composition an estimate of each patch's detail band.
  virtual void code(const NoiseLevel& noise, Workspace& workspace, Team& team,
                    int worker) const = 0;
};

}  // namespace fdsc::detail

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

class Coder {
 public:
  virtual ~Coder() = default;

  /// Adds to the workspace's composition an estimate of each patch's detail band.
  virtual void code(const NoiseLevel& noise, Workspace& workspace, Team& team,
                    int worker) const = 0;
};

}  // namespace fdsc::detail

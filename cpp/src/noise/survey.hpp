#pragma once

#include <optional>

#include "noise/blocks.hpp"
#include "noise/spectrum.hpp"

namespace fdsc::detail {

/// Noise below this variance, in working units, is lost in float rounding, and counts as none.
constexpr float negligible_variance = 1e-11F;

/// What one slice shows of its own noise, block by block, in the slice's working units.
class Survey {
 public:
  Survey() = default;
  /// Tells noise from anatomy. `water` is in working units too.
  Survey(Blocks blocks, std::optional<double> water, Team& team);

  /// The level that a survey finds in noise of this spectrum.
  static float expected_level(const Spectrum& spectrum);

  const Grid& grid() const { return blocks_.grid; }
  /// Whether any part of the slice looks like noise.
  bool is_noisy() const { return is_noisy_; }
  /// From 0 to 1: how surely a block holds nothing but the object's noise.
  float trust(Index block) const { return trust_[block]; }
  bool in_object(Index block) const { return blocks_.low[block] >= object_threshold_; }
  bool shows_noise(Index block) const {
    return trust(block) > 0 && in_object(block) && levels_[block] > negligible_variance;
  }
  bool is_data(Index block) const { return blocks_.traits[block].data; }

  /// The mean energy of the mid band that noise does not explain.
  float anatomy() const;

  /// The noise's variance in the high band, for each block and at a pixel.
  const BlockValues<float>& levels() const { return levels_; }
  float level_at(float y, float x) const;
  Streaks streaks_at(float y, float x) const;

 private:
  float mid_to_high(Index block) const {
    return blocks_.mid_energy[block] / blocks_.high_energy[block];
  }
  void find_usual_noise(const Candidates& candidates, std::optional<double> water);
  void start_levels(const Candidates& candidates, Team& team);
  void trust_what_levels_explain(const Candidates& candidates, Team& team);
  void average_trusted(float air_weight, bool everywhere, Team& team);

  Blocks blocks_;
  bool is_noisy_ = false;
  float object_threshold_ = 0;
  // Of the noise in the object: its level, and its mid_to_high().
  float usual_level_ = 0;
  float usual_ratio_ = 0;
  BlockValues<float> trust_;
  BlockValues<float> levels_;
  BlockValues<float> streak_cos_;
  BlockValues<float> streak_sin_;
};

}  // namespace fdsc::detail

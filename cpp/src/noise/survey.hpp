#pragma once

#include <optional>
#include <vector>

#include "image/bands.hpp"
#include "noise/spectrum.hpp"
#include "support/team.hpp"

namespace fdsc::detail {

/// Noise below this variance, in working units, is lost in float rounding, and counts as none.
constexpr float negligible_variance = 1e-11F;

/// What one slice shows of its own noise, on a grid of 8x8 blocks, in the slice's working units.
class Survey {
 public:
  Survey() = default;
  explicit Survey(Shape shape);

  /// The level that a survey finds in noise of this spectrum.
  static float expected_level(const Spectrum& spectrum);

  /// The region to split for add_tile().
  static Region reads(const Region& tile);
  /// Threads may add different tiles at once.
  void add_tile(const Bands& bands, const Region& tile);
  /// Tells noise from anatomy, once every tile is in.
  void finish(std::optional<double> water, double scale);

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  /// Whether any part of the slice looks like noise.
  bool is_noisy() const { return candidate_share_ > 0.08F; }
  /// From 0 to 1: how surely a block holds nothing but the object's noise.
  float trust(Index block) const { return trust_[block]; }
  bool in_object(Index block) const { return blocks_[block].low >= object_threshold_; }
  bool shows_noise(Index block) const {
    return trust(block) > 0 && in_object(block) && levels_[block] > negligible_variance;
  }
  bool is_data(Index block) const { return is_data_[block] != 0; }

  /// The mean energy of the mid band that noise does not explain.
  float anatomy() const { return anatomy_; }

  /// The noise's variance in the high band, for each block and at a pixel.
  const std::vector<float>& levels() const { return levels_; }
  float level_at(float y, float x) const;
  Streaks streaks_at(float y, float x) const;

 private:
  std::vector<float> quietest_near(Index radius, const std::vector<float>& weights) const;
  std::vector<float> find_candidates();
  float highest_level() const;
  void find_object(std::optional<double> water, const std::vector<float>& weights);
  void average_trusted(float usual, float air_weight, bool everywhere);

  Index rows_ = 0;
  Index columns_ = 0;
  bool is_line_ = false;       // its blocks hold too few values to tell an edge from noise
  float candidate_share_ = 0;  // of the blocks that are not constant
  float object_threshold_ = 0;
  float anatomy_ = 0;
  std::vector<kernels::BlockMoments> blocks_;
  std::vector<std::uint8_t> is_data_;
  std::vector<float> trust_;
  std::vector<float> levels_;
  std::vector<Streaks> streaks_;
};

/// A slice with its survey.
struct SurveyedSlice {
  Slice slice;
  Survey survey;
};

/// Surveys some slices of an image. `share` is their part of the call's progress.
std::vector<SurveyedSlice> survey_slices(const Image& image, const std::vector<Index>& indices,
                                         std::optional<double> water, Team& team, double share = 0);

}  // namespace fdsc::detail

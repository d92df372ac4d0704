#pragma once

#include <optional>

#include "noise/readings.hpp"

namespace fdsc::detail {

/// The noise at each place of one slice, in the slice's working units.
class NoiseLevel {
 public:
  /// No noise at all.
  NoiseLevel() = default;
  /// Pools the readings, each as far as it is sure. `water` is in working units too.
  NoiseLevel(Readings readings, std::optional<double> water);

  /// What is known replaces what was read: a sigma for all places, or one for each pixel.
  void set_sigma(double sigma);
  void set_sigma(const Slice& map);
  /// The streaks stay as they were read.
  void set_bands(const Texture& texture);

  bool is_noisy() const { return exceeds(0); }
  /// Whether the typical sigma does. A given map may, anywhere.
  bool exceeds(double sigma) const { return map_ || typical_sigma_ > sigma; }
  /// In the object.
  double typical_sigma() const { return typical_sigma_; }
  const Texture& typical_texture() const { return typical_texture_; }
  const Readings& readings() const { return readings_; }
  bool in_object(const Reading& reading) const { return reading.mean >= object_threshold_; }

  double sigma_at(float y, float x) const;
  Texture texture_at(float y, float x) const;
  /// Writes `factor` times the sigma of each pixel. The region may reach past the slice.
  void sigmas(const Region& region, float factor, float* out, Index stride) const;

 private:
  /// A sigma, then a texture.
  using Values = std::array<float, 5>;

  void find_object(std::optional<double> water);
  std::optional<Values> usual_values(bool object) const;
  Values pooled(Index row, Index column, const Values& usual) const;
  Values values_at(float y, float x) const;

  Readings readings_;
  std::vector<Values> grid_{Values{}};  // for each block
  float object_threshold_ = 0;
  double typical_sigma_ = 0;
  Texture typical_texture_{};
  bool is_uniform_ = true;
  std::optional<Slice> map_;
};

/// Of slices of one shape. `water` is in the image's units.
std::vector<NoiseLevel> read_levels(const std::vector<const Slice*>& slices,
                                    std::optional<double> water, Team& team, double share = 0);

}  // namespace fdsc::detail

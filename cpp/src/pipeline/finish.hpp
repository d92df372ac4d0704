// Strength, grain and the low band: how far a coder's estimate of the noise is followed.
#pragma once

#include "coding/coder.hpp"

namespace fdsc::detail {

/// Up to a strength of 1, that share of the change is made. From 1 to 2 the grain goes and the low
/// band is cleaned. Past that, or at once where neither is left to do, the noise is overstated.
class Finish {
 public:
  /// What is removed of the noise in each band.
  struct Shares {
    float high;
    float mid;
    float low;
  };

  Finish(const Options& options, const Coder::Traits& coder);

  bool changes_nothing() const { return amount_ == 0; }
  /// `scale` turns the image's units into the level's.
  bool changes(const NoiseLevel& level, double scale) const;
  double overstatement() const { return overstatement_; }
  Shares shares(const Texture& texture) const;
  static void change(const Shares& shares, const NoiseRow& noise, Index count, float* out);

  bool has_target() const { return target_.has_value(); }
  /// Lessens the change until the target's noise stays. All bands keep alike, and so does the
  /// spectrum.
  void hold_to_target(const float* sigmas, double scale, Index count, float* change) const;

 private:
  float amount_;
  float thoroughness_;
  float grain_;
  double overstatement_;
  std::optional<double> target_;
};

}  // namespace fdsc::detail

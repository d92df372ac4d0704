// Strength, grain and the low band: how far a coder's estimate of the noise is followed.
#pragma once

#include "coding/coder.hpp"

namespace fdsc::detail {

/// Up to a strength of 1, that share of the change is made. From 1 to 2 the grain goes and the low
/// band is cleaned. Past that, or at once where neither is left to do, the noise is overstated.
class Finish {
 public:
  Finish(const Options& options, const Coder::Traits& coder)
      : amount_(static_cast<float>(std::min(options.strength, 1.0))) {
    // A user who states the noise as white gets the plain estimate under that model.
    const bool is_plain = coder.grain == 0 || std::holds_alternative<double>(options.noise);
    overstatement_ = std::max(is_plain ? options.strength : options.strength / 2, 1.0);
    thoroughness_ = is_plain ? 1 : static_cast<float>(std::clamp(options.strength - 1, 0.0, 1.0));
    grain_ = coder.grain;
  }

  bool changes_nothing() const { return amount_ == 0; }
  double overstatement() const { return overstatement_; }

  /// The share that is removed of the noise above the low band.
  float detail() const { return amount_ * (1 - grain_ * (1 - thoroughness_)); }

  /// The same in the low band. Cleaning it fades faint lesions, so at a strength of 1 it begins
  /// only where a very soft kernel or small pixels would leave more than half of the noise.
  float low(const Texture& texture) const {
    constexpr float tolerated = 0.11F;  // of the variance
    constexpr float ramp = 0.15F;
    if (grain_ == 0) return 0;
    const float needed = std::clamp((low_band_share(texture) - tolerated) / ramp, 0.0F, 1 - grain_);
    return amount_ * (needed + thoroughness_ * (1 - needed));
  }

 private:
  float amount_;
  float thoroughness_;
  float grain_;
  double overstatement_;
};

}  // namespace fdsc::detail

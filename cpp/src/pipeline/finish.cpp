#include "pipeline/finish.hpp"

namespace fdsc::detail {

Finish::Finish(const Options& options, const Coder::Traits& coder)
    : amount_(static_cast<float>(std::min(options.strength, 1.0))),
      grain_(coder.grain),
      target_(options.target_noise) {
  // A user who states the noise as white gets the plain estimate under that model.
  const bool is_plain = grain_ == 0 || target_ || std::holds_alternative<double>(options.noise);
  overstatement_ = std::max(is_plain ? options.strength : options.strength / 2, 1.0);
  thoroughness_ = is_plain ? 1 : static_cast<float>(std::clamp(options.strength - 1, 0.0, 1.0));
}

bool Finish::changes(const NoiseLevel& level, double scale) const {
  return !changes_nothing() && level.exceeds(target_.value_or(0) * scale);
}

Finish::Shares Finish::shares(const Texture& texture) const {
  // Small faint lesions lie partly in the mid band, and a coarser grain hides a coder's own spots.
  constexpr float mid_over_high = 1.75F;
  // Cleaning the low band fades faint lesions and leaves spots, so at a strength of 1 it is done
  // only in part, and only for very soft noise.
  constexpr float most_of_low = 0.65F;
  const float needed = softness(texture);
  const auto removed = [&](float kept) { return amount_ * (1 - kept * (1 - thoroughness_)); };
  return {removed(grain_), removed(grain_ * (mid_over_high + needed * (1 - mid_over_high))),
          grain_ == 0 ? 0 : removed(1 - most_of_low * needed)};
}

void Finish::change(const Shares& shares, const NoiseRow& noise, Index count, float* out) {
  const auto [detail, mid, low] = noise;
  const auto [of_high, of_mid, of_low] = shares;
  for (Index i = 0; i < count; ++i) out[i] = -of_high * detail[i];
  for (Index i = 0; mid != nullptr && i < count; ++i) out[i] += (of_high - of_mid) * mid[i];
  for (Index i = 0; low != nullptr && i < count; ++i) out[i] -= of_low * low[i];
}

void Finish::hold_to_target(const float* sigmas, double scale, Index count, float* change) const {
  constexpr float left = 0.012F;  // the share of the variance that a coder leaves in flat tissue
  const auto target = static_cast<float>(target_.value_or(0) * scale);
  for (Index i = 0; i < count; ++i) {
    const float ratio = target < sigmas[i] ? target / sigmas[i] : 1;
    change[i] *= 1 - std::sqrt(std::max(ratio * ratio - left, 0.0F) / (1 - left));
  }
}

}  // namespace fdsc::detail

#include "noise/survey.hpp"

#include <cmath>
#include <numeric>

#include "support/statistics.hpp"

namespace fdsc::detail {
namespace {

using kernels::block_size;

constexpr float negligible = 1e-6F;

/// 1 for a value up to `plausible`, a half at `doubtful`, and soon 0.
float doubt(float value, float plausible, float doubtful) {
  const float excess = std::max(value - plausible, 0.0F) / (doubtful - plausible);
  return 1 / (1 + excess * excess * (excess * excess));
}

/// A quantile of `value(block)`, over a sample of some blocks.
template <class Value>
float typical(const std::vector<std::int32_t>& blocks, double share, Value value) {
  constexpr Index enough = 600;
  std::vector<float> values;
  for (const Index i : spread_evenly(count_of(blocks), enough)) values.push_back(value(blocks[i]));
  return quantile(std::move(values), share);
}

/// Without a branch, which noise would make unpredictable.
template <class Test>
void keep_if(std::vector<std::int32_t>& blocks, Test test) {
  Index kept = 0;
  for (const std::int32_t block : blocks) {
    blocks[kept] = block;
    kept += test(block) ? 1 : 0;
  }
  blocks.resize(kept);
}

}  // namespace

Survey::Survey(Blocks blocks, std::optional<double> water, Team& team)
    : blocks_(std::move(blocks)) {
  constexpr float barely_noisy = 0.08F;  // as shares of candidates
  constexpr float plainly_noisy = 0.7F;
  const Candidates candidates = blocks_.find_candidates(team);
  is_noisy_ = candidates.share > barely_noisy;
  for (BlockValues<float>* values : {&trust_, &levels_, &streak_cos_, &streak_sin_}) {
    *values = grid().map(team, [](Index /*block*/) { return 0.0F; });
  }
  if (!is_noisy_) return;

  find_usual_noise(candidates, water);
  start_levels(candidates, team);
  constexpr int rounds = 2;
  for (int round = 0; round < rounds; ++round) {
    trust_what_levels_explain(candidates, team);
    // Air is often clipped, so it has little say in the level of the tissue next to it.
    constexpr float air_weight = 0.1F;
    average_trusted(air_weight, true, team);
  }
  // Lung is quieter than the chest wall, and keeps its vessels only at its own level.
  constexpr float own_weight = 4;
  average_trusted(own_weight, false, team);

  // Where much of a slice is not noise, the rest may be dense structure in a noise-free phantom.
  // Noise would be everywhere, so the quietest blocks bound it.
  if (candidates.share > plainly_noisy) return;
  const float highest = blocks_.highest_noise();
  for (float& level : levels_) level = std::min(level, highest);
}

float Survey::expected_level(const Spectrum& spectrum) {
  // The narrower the spectrum, the more blocks scatter, and the more of the loud ones are doubted.
  // Fitted on pure noise, from white to very soft.
  constexpr float loss_for_narrowness = 0.02F;
  const Spectrum high = spectrum * Spectrum::high_band();
  const float narrowness = (high * high).variance() / (high.variance() * high.variance());
  return high.variance() / (0.99F + loss_for_narrowness * std::min(narrowness, 16.0F));
}

void Survey::find_usual_noise(const Candidates& candidates, std::optional<double> water) {
  const auto ratio = [&](Index i) { return mid_to_high(i); };
  const auto low = [&](Index i) { return blocks_.low[i]; };
  const auto energy = [&](Index i) { return blocks_.high_energy[i]; };
  std::vector<std::int32_t> tissue(grid().count());
  std::iota(tissue.begin(), tissue.end(), 0);
  keep_if(tissue, [&](Index i) { return candidates.weights[i] > 0; });

  // Anatomy raises the mid band before it raises the high one. The object and its usual noise are
  // judged by the blocks with little of it, or a crop of lung would be judged by its vessels.
  const float plain_ratio = 3 * typical(tissue, 0.1, ratio);
  keep_if(tissue, [&](Index i) { return ratio(i) <= plain_ratio; });

  // The object is what lies more than half of `water` above air.
  constexpr float least_contrast = 6;  // in sigmas of the high band; less is no air
  const float air = typical(tissue, 0.02, low);
  const float densest = typical(tissue, 0.9, low);
  object_threshold_ = air + static_cast<float>(water.value_or(densest - air)) / 2;
  if (object_threshold_ > densest ||
      densest - air < least_contrast * std::sqrt(typical(tissue, 0.5, energy))) {
    object_threshold_ = std::numeric_limits<float>::lowest();
  }
  keep_if(tissue, [&](Index i) { return in_object(i); });
  usual_ratio_ = std::max(typical(tissue, 0.45, ratio), negligible);
  usual_level_ = typical(tissue, 0.5, energy);
}

/// Near the usual level, or higher where all around is noise of the usual texture.
void Survey::start_levels(const Candidates& candidates, Team& team) {
  constexpr float texture_range = 4;
  constexpr float headroom = 1.5F;
  const BlockValues<float> ordinary = grid().map(team, [&, usual = usual_ratio_](Index i) {
    const float ratio = mid_to_high(i);
    const float energy = candidates.weights[i] * blocks_.high_energy[i];
    return ratio < texture_range * usual && texture_range * ratio > usual ? energy : 0;
  });
  const BlockValues<float> quietest = blocks_.quietest_near(ordinary, 2, team);
  grid().each(team, [&, usual = usual_level_](Index i) {
    const float ceiling = headroom * std::max(usual, is_data(i) ? quietest[i] : 0);
    levels_[i] = std::min(std::max(blocks_.high_energy[i], negligible * usual), ceiling);
  });
}

void Survey::trust_what_levels_explain(const Candidates& candidates, Team& team) {
  grid().each(team, [&, usual = usual_ratio_](Index i) {
    const float inverse = 1 / levels_[i];
    trust_[i] = candidates.weights[i] * doubt(blocks_.mid_energy[i] * inverse / usual, 1.1F, 2.1F) *
                doubt(blocks_.high_energy[i] * inverse, 1.3F, 2);
  });
}

/// Sets the levels and streaks to local means over the trusted blocks: everywhere, or only where
/// that lowers the level in air.
void Survey::average_trusted(float air_weight, bool everywhere, Team& team) {
  // A block's say falls by this factor with each block of distance: more is steadier and less
  // local.
  constexpr float decay = 0.6F;
  const float usual = usual_level_;
  const float threshold = object_threshold_;
  BlockValues<Weighted> sums = grid().map(team, [this, usual, threshold, air_weight](Index i) {
    const float weight = trust_[i] * (blocks_.low[i] >= threshold ? 1 : air_weight);
    // The usual level serves where nothing near is trusted.
    return Weighted{weight * std::sqrt(blocks_.high_energy[i] / usual) + negligible,
                    weight * blocks_.streak_cos[i], weight * blocks_.streak_sin[i],
                    weight + negligible};
  });
  grid().spread(sums, decay, team);
  grid().each(team, [&, usual, everywhere](Index i) {
    const float inverse = 1 / sums[i][3];
    const float level = usual * (sums[i][0] * inverse) * (sums[i][0] * inverse);
    if (!everywhere && (in_object(i) || level > levels_[i])) return;
    levels_[i] = level;
    streak_cos_[i] = sums[i][1] * inverse;
    streak_sin_[i] = sums[i][2] * inverse;
  });
}

float Survey::anatomy() const {
  if (!is_noisy_) return 0;
  constexpr float beyond_noise = 4;
  double total = 0;
  for (Index i = 0; i < grid().count(); ++i) {
    const float excess = blocks_.mid_energy[i] - beyond_noise * usual_ratio_ * levels_[i];
    total += is_data(i) ? std::max(excess, 0.0F) : 0;
  }
  return static_cast<float>(total / grid().count());
}

float Survey::level_at(float y, float x) const {
  const Index rows = grid().rows();
  const Index columns = grid().columns();
  const float down = std::clamp<float>((y + 0.5F) / block_size - 0.5F, 0, rows - 1);
  const float across = std::clamp<float>((x + 0.5F) / block_size - 0.5F, 0, columns - 1);
  const auto row = static_cast<Index>(down);
  const auto column = static_cast<Index>(across);
  const auto along = [&](Index line) {
    const float* values = levels_.data() + line * columns;
    const float next = values[std::min(column + 1, columns - 1)];
    return values[column] + (across - column) * (next - values[column]);
  };
  const float upper = along(row);
  return upper + (down - row) * (along(std::min(row + 1, rows - 1)) - upper);
}

Streaks Survey::streaks_at(float y, float x) const {
  const Index rows = grid().rows();
  const Index columns = grid().columns();
  const auto row = std::clamp<Index>(static_cast<Index>(y) / block_size, 0, rows - 1);
  const auto column = std::clamp<Index>(static_cast<Index>(x) / block_size, 0, columns - 1);
  return {streak_cos_[row * columns + column], streak_sin_[row * columns + column]};
}

}  // namespace fdsc::detail

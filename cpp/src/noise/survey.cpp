#include "noise/survey.hpp"

#include <cmath>

#include "support/statistics.hpp"
#include "support/tune.hpp"

namespace fdsc::detail {
namespace {

using kernels::block_size;

/// Up to three values and their weight, all multiplied by the weight.
using Weighted = std::array<float, 4>;

/// Blurs with a two-sided exponential. Its long tails carry values across untrusted regions.
void spread(std::vector<Weighted>& grid, Index rows, Index columns, float decay) {
  const auto follow = [&](Index to, Index from) {
    Weighted value = grid[to];
    for (int i = 0; i < 4; ++i) value[i] += decay * (grid[from][i] - value[i]);
    grid[to] = value;
  };
  // Each step runs over all the lines, which do not wait for one another.
  for (Index x = 1; x < columns; ++x) {
    for (Index i = x; i < rows * columns; i += columns) follow(i, i - 1);
  }
  for (Index x = columns - 2; x >= 0; --x) {
    for (Index i = x; i < rows * columns; i += columns) follow(i, i + 1);
  }
  for (Index i = columns; i < rows * columns; ++i) follow(i, i - columns);
  for (Index i = (rows - 1) * columns - 1; i >= 0; --i) follow(i, i + columns);
}

/// Falls from 1 to 0 as `excess` grows past 0.
float doubt(float excess) {
  const float square = std::max(excess, 0.0F) * std::max(excess, 0.0F);
  return 1 / (1 + square * square);
}

/// A quantile of `value(block)`, over a sample of the blocks that weigh at least `least`.
template <class Value>
float typical(const std::vector<float>& weights, float least, double share, Value value) {
  constexpr Index enough = 600;
  std::vector<Index> blocks;
  blocks.reserve(weights.size());
  for (Index i = 0; i < count_of(weights); ++i) {
    if (weights[i] >= least) blocks.push_back(i);
  }
  std::vector<float> values;
  for (const Index i : spread_evenly(count_of(blocks), enough)) values.push_back(value(blocks[i]));
  return quantile(values, share);
}

}  // namespace

Survey::Survey(Shape shape)
    : rows_(divide_up(shape.rows, block_size)),
      columns_(divide_up(shape.columns, block_size)),
      blocks_(rows_ * columns_),
      is_data_(rows_ * columns_) {}

Region Survey::reads(const Region& tile) {
  return {tile.top, tile.left, round_up(tile.rows, block_size) + 1,
          round_up(tile.columns, block_size) + 1};
}

void Survey::add_tile(const Bands& bands, const Region& tile) {
  const Index count = divide_up(tile.columns, block_size);
  for (Index y = tile.top; y < tile.bottom(); y += block_size) {
    const Index first = y / block_size * columns_ + tile.left / block_size;
    kernels::active().block_moments(bands.planes(), y - tile.top, count, &blocks_[first]);
    for (Index i = 0; i < count; ++i) {
      const Region block{y, tile.left + i * block_size, block_size, block_size};
      is_data_[first + i] = bands.count_padding(block) <= block_size * block_size / 4 ? 1 : 0;
    }
  }
}

/// 1 for each block that could be noise, and 0 for padding, constants and lone sharp edges.
std::vector<float> Survey::find_candidates() {
  constexpr float most_flat = 0.6F;        // clipped or noise-free above this share
  constexpr float least_gaussian = 0.45F;  // mean(|x|)^2 / mean(x^2) is 0.64 for noise
  constexpr float rounding = 1e-12F;       // what float arithmetic leaves of a constant
  constexpr float least_share = 0.2F;      // of the blocks that vary; fewer are a fine pattern
  std::vector<float> weights(blocks_.size());
  float varying = 0;
  float candidates = 0;
  for (Index i = 0; i < count_of(blocks_); ++i) {
    const kernels::BlockMoments& block = blocks_[i];
    if (!is_data(i) || block.high_energy <= rounding * (1 + block.low * block.low)) continue;
    ++varying;
    if (block.flat_share > most_flat) continue;
    if (block.high_magnitude * block.high_magnitude < least_gaussian * block.high_energy) continue;
    weights[i] = 1;
    ++candidates;
  }
  noisy_ = candidates > least_share * varying;
  return weights;
}

/// The object is what lies more than half of `water` above air.
void Survey::find_object(std::optional<double> water, const std::vector<float>& weights) {
  constexpr float least_contrast = 6;  // in sigmas of the high band; less is no air
  const auto low = [&](Index i) { return blocks_[i].low; };
  const float air = typical(weights, 1, 0.02, low);
  const float densest = typical(weights, 1, 0.9, low);
  const float noise = typical(weights, 1, 0.5, [&](Index i) { return blocks_[i].high_energy; });
  object_threshold_ = air + static_cast<float>(water.value_or(densest - air)) / 2;
  if (object_threshold_ > densest || densest - air < least_contrast * std::sqrt(noise)) {
    object_threshold_ = std::numeric_limits<float>::lowest();
  }
}

void Survey::finish(std::optional<double> water, double scale) {
  const Index count = count_of(blocks_);
  std::vector<float> candidates = find_candidates();
  trust_.assign(count, 0);
  levels_.assign(count, 0);
  streaks_.assign(count, {});
  if (!noisy_) return;
  if (water) *water *= scale;
  find_object(water, candidates);

  // Air is often clipped, and lung is full of vessels, so the tissue next to them speaks louder.
  const float air_weight = TUNE("AIRW", 0.1);
  for (Index i = 0; i < count; ++i) candidates[i] *= in_object(i) ? 1 : air_weight;
  // Anatomy raises the mid band before it raises the high one.
  const float noise_ratio = typical(candidates, 1, 0.3, [&](Index i) {
    return blocks_[i].mid_energy / blocks_[i].high_energy;
  });
  const float usual = typical(candidates, 1, 0.4, [&](Index i) { return blocks_[i].high_energy; });

  // Each pass trusts the blocks that the last one's level explains, and averages their sigma.
  const float mid_allowance = TUNE("MIDA", 1.5), high_allowance = TUNE("HIGHA", 1.3);
  const float decay = TUNE("DECAY", 0.55);
  constexpr float background = 1e-6F;  // the slice's usual level, where nothing is near
  std::vector<Weighted> own(count);
  for (Index i = 0; i < count; ++i) {
    const kernels::BlockMoments& block = blocks_[i];
    const float gradient = block.gradient_energy + std::numeric_limits<float>::min();
    own[i] = {std::sqrt(block.high_energy / usual), block.gradient_cos / gradient,
              block.gradient_sin / gradient, 1};
    levels_[i] = std::min(block.high_energy, TUNE("START", 2) * usual) + usual * background;
  }
  std::vector<Weighted> grid(count);
  for (int pass = 0; pass < TUNE("PASSES", 3); ++pass) {
    for (Index i = 0; i < count; ++i) {
      const float inverse = 1 / levels_[i];
      const float mid = blocks_[i].mid_energy * inverse / (noise_ratio + background);
      const float high = blocks_[i].high_energy * inverse;
      trust_[i] = candidates[i] * doubt((mid - mid_allowance) * TUNE("MIDS", 1)) * doubt((high - high_allowance) * TUNE("HIGHS", 1.5));
      for (int k = 0; k < 4; ++k) grid[i][k] = trust_[i] * own[i][k];
      grid[i][0] += background;
      grid[i][3] += background;
    }
    spread(grid, rows_, columns_, decay);
    for (Index i = 0; i < count; ++i) {
      const float inverse = 1 / grid[i][3];
      levels_[i] = TUNE("BIAS", 1.04) * usual * (grid[i][0] * inverse) * (grid[i][0] * inverse);
      streaks_[i] = {grid[i][1] * inverse, grid[i][2] * inverse};
    }
  }
}

float Survey::level_at(float y, float x) const {
  const float down = std::clamp<float>((y + 0.5F) / block_size - 0.5F, 0, rows_ - 1);
  const float across = std::clamp<float>((x + 0.5F) / block_size - 0.5F, 0, columns_ - 1);
  const auto row = static_cast<Index>(down);
  const auto column = static_cast<Index>(across);
  const auto along = [&](Index line) {
    const float* values = levels_.data() + line * columns_;
    const float next = values[std::min(column + 1, columns_ - 1)];
    return values[column] + (across - column) * (next - values[column]);
  };
  const float upper = along(row);
  return upper + (down - row) * (along(std::min(row + 1, rows_ - 1)) - upper);
}

Streaks Survey::streaks_at(float y, float x) const {
  const auto row = std::clamp<Index>(static_cast<Index>(y) / block_size, 0, rows_ - 1);
  const auto column = std::clamp<Index>(static_cast<Index>(x) / block_size, 0, columns_ - 1);
  return streaks_[row * columns_ + column];
}

std::vector<SurveyedSlice> survey_slices(const Image& image, const std::vector<Index>& indices,
                                         std::optional<double> water, Team& team, double share) {
  const Index count = count_of(indices);
  const Tiles tiles(image.pixels.shape);
  std::vector<SurveyedSlice> slices(count);
  std::vector<Bands> workspaces(team.size());
  team.run(count, [&](Index i, int /*worker*/) {
    slices[i] = {Slice(image, indices[i]), Survey(image.pixels.shape)};
  });
  const auto survey_tile = [&](Index task, int worker) {
    SurveyedSlice& target = slices[task / tiles.count()];
    const Region tile = tiles[task % tiles.count()];
    workspaces[worker].split(target.slice, Survey::reads(tile));
    target.survey.add_tile(workspaces[worker], tile);
  };
  team.run(count * tiles.count(), survey_tile, share);
  team.run(count, [&](Index i, int /*worker*/) {
    slices[i].survey.finish(water, slices[i].slice.units().scale);
  });
  return slices;
}

}  // namespace fdsc::detail

#include "noise/survey.hpp"

#include <cmath>
#include <numeric>

#include "support/statistics.hpp"

namespace fdsc::detail {
namespace {

using kernels::block_size;

constexpr float negligible = 1e-6F;

/// Three values and their weight, all multiplied by the weight.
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

/// 1 for a value up to `plausible`, a half at `doubtful`, and soon 0.
float doubt(float value, float plausible, float doubtful) {
  const float excess = std::max(value - plausible, 0.0F) / (doubtful - plausible);
  return 1 / (1 + excess * excess * (excess * excess));
}

/// A quantile of `value(block)`, over a sample of the blocks that have a weight.
template <class Value>
float typical(const std::vector<float>& weights, double share, Value value) {
  constexpr Index enough = 600;
  std::vector<Index> blocks;
  blocks.reserve(weights.size());
  for (Index i = 0; i < count_of(weights); ++i) {
    if (weights[i] > 0) blocks.push_back(i);
  }
  std::vector<float> values;
  for (const Index i : spread_evenly(count_of(blocks), enough)) values.push_back(value(blocks[i]));
  return quantile(values, share);
}

}  // namespace

Survey::Survey(Shape shape)
    : rows_(divide_up(shape.rows, block_size)),
      columns_(divide_up(shape.columns, block_size)),
      is_line_(shape.rows < 3 || shape.columns < 3),
      blocks_(rows_ * columns_),
      is_data_(rows_ * columns_) {}

float Survey::expected_level(const Spectrum& spectrum) {
  // The narrower the spectrum, the more blocks scatter, and the more of the loud ones are doubted.
  // Fitted on pure noise, from white to very soft.
  constexpr float loss_for_narrowness = 0.02F;
  const Spectrum high = spectrum * Spectrum::high_band();
  const float narrowness = (high * high).variance() / (high.variance() * high.variance());
  return high.variance() / (0.99F + loss_for_narrowness * std::min(narrowness, 16.0F));
}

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

/// The least energy of the high band, times `weights`, within `radius` blocks; padding aside.
std::vector<float> Survey::quietest_near(Index radius, const std::vector<float>& weights) const {
  const Index count = count_of(blocks_);
  const Index stride = columns_ + 2 * radius;
  std::vector<float> framed((rows_ + 2 * radius) * stride, std::numeric_limits<float>::max());
  for (Index y = 0; y < rows_; ++y) {
    for (Index x = 0, i = y * columns_; x < columns_; ++x, ++i) {
      if (is_data(i))
        framed[(y + radius) * stride + x + radius] = weights[i] * blocks_[i].high_energy;
    }
  }
  // Each sweep widens the window by one block, first across and then down.
  for (Index sweep = 0; sweep < 4 * radius; ++sweep) {
    const Index step = sweep < 2 * radius ? 1 : stride;
    for (Index i = 0; i + step < count_of(framed); ++i) {
      framed[i] = std::min(framed[i], framed[i + step]);
    }
  }
  std::vector<float> quietest(count);
  for (Index y = 0; y < rows_; ++y)
    std::copy_n(&framed[y * stride], columns_, &quietest[y * columns_]);
  return quietest;
}

/// 1 for each block that could be noise, and 0 for padding, constants and clean edges.
std::vector<float> Survey::find_candidates() {
  constexpr float most_flat = 0.8F;        // clipped or noise-free above this share
  constexpr float least_gaussian = 0.08F;  // (geometric mean / RMS)^2 is 0.28 for noise
  constexpr float most_aligned = 0.85F;    // 1 for an edge or bars; streaks reach about 0.7
  constexpr float steepest = 200;          // noise leaves no neighbour this much quieter
  constexpr float rounding = 1e-12F;       // what float arithmetic leaves of a constant
  std::vector<float> weights(blocks_.size());
  const std::vector<float> quietest = quietest_near(1, std::vector<float>(weights.size(), 1));
  float varying = 0;
  float edges = 0;
  float edge_energy = 0;
  for (Index i = 0; i < count_of(blocks_); ++i) {
    const kernels::BlockMoments& block = blocks_[i];
    if (!is_data(i) || block.high_energy <= rounding * (1 + block.low * block.low)) continue;
    ++varying;
    // Noise spans over 4 of its sigmas in a block, a slope 3, and an edge or bars about 2.5.
    const float span = is_line_
                           ? std::numeric_limits<float>::max()
                           : (block.highest - block.lowest) / std::sqrt(std::abs(block.variance));
    const float cos = block.gradient_cos / block.gradient_energy;
    const float sin = block.gradient_sin / block.gradient_energy;
    const bool aligned = cos * cos + sin * sin > most_aligned * most_aligned;
    if (span < 3.4F) {
      ++edges;
      edge_energy += block.high_energy;
    }
    if (span < (aligned ? 4.2F : 3) || block.flat_share > most_flat ||
        block.high_energy > steepest * quietest[i] ||
        block.high_magnitude * block.high_magnitude < least_gaussian * block.high_energy) {
      continue;
    }
    weights[i] = 1;
  }
  // In foam or a test pattern, with edges everywhere, most of what passes for noise is more edges.
  constexpr float most_edges = 0.4F;
  constexpr float clear_of_edges = 0.02F;  // of their energy
  if (edges > most_edges * varying) {
    for (Index i = 0; i < count_of(blocks_); ++i) {
      if (blocks_[i].high_energy > clear_of_edges * edge_energy / edges) weights[i] = 0;
    }
  }
  candidate_share_ =
      std::accumulate(weights.begin(), weights.end(), 0.0F) / std::max(varying, 1.0F);
  return weights;
}

/// Where much of a slice is not noise, the rest may be dense structure in a noise-free phantom.
/// Noise would be everywhere, so the quietest blocks bound it, unless they were clipped.
float Survey::highest_level() const {
  constexpr float plainly_noisy = 0.7F;
  constexpr float headroom = 100;  // of a variance over a squared geometric mean
  if (candidate_share_ > plainly_noisy) return std::numeric_limits<float>::max();
  float lowest = std::numeric_limits<float>::max();
  float highest = std::numeric_limits<float>::lowest();
  for (Index i = 0; i < count_of(blocks_); ++i) {
    if (!is_data(i)) continue;
    lowest = std::min(lowest, blocks_[i].lowest);
    highest = std::max(highest, blocks_[i].highest);
  }
  std::vector<float> magnitudes;
  for (Index i = 0; i < count_of(blocks_); ++i) {
    const kernels::BlockMoments& block = blocks_[i];
    const bool clipped =
        block.flat_share > 0.1F && (block.lowest == lowest || block.highest == highest);
    if (is_data(i) && !clipped) magnitudes.push_back(block.high_magnitude);
  }
  if (magnitudes.empty()) return std::numeric_limits<float>::max();
  const float quiet = quantile(std::move(magnitudes), 0.05);
  return headroom * quiet * quiet;
}

/// The object is what lies more than half of `water` above air.
void Survey::find_object(std::optional<double> water, const std::vector<float>& weights) {
  constexpr float least_contrast = 6;  // in sigmas of the high band; less is no air
  const auto low = [&](Index i) { return blocks_[i].low; };
  const float air = typical(weights, 0.02, low);
  const float densest = typical(weights, 0.9, low);
  const float noise = typical(weights, 0.5, [&](Index i) { return blocks_[i].high_energy; });
  object_threshold_ = air + static_cast<float>(water.value_or(densest - air)) / 2;
  if (object_threshold_ > densest || densest - air < least_contrast * std::sqrt(noise)) {
    object_threshold_ = std::numeric_limits<float>::lowest();
  }
}

void Survey::finish(std::optional<double> water, double scale) {
  const Index count = count_of(blocks_);
  const std::vector<float> candidates = find_candidates();
  trust_.assign(count, 0);
  levels_.assign(count, 0);
  streaks_.assign(count, {});
  if (!is_noisy()) return;
  if (water) *water *= scale;

  // Anatomy raises the mid band before it raises the high one. The object and its usual noise are
  // judged by the blocks with little of it, or a crop of lung would be judged by its vessels.
  const auto ratio = [&](Index i) { return blocks_[i].mid_energy / blocks_[i].high_energy; };
  const float plain_ratio = 3 * typical(candidates, 0.1, ratio);
  std::vector<float> tissue(count);
  for (Index i = 0; i < count; ++i) tissue[i] = ratio(i) <= plain_ratio ? candidates[i] : 0;
  find_object(water, tissue);
  for (Index i = 0; i < count; ++i) tissue[i] = in_object(i) ? tissue[i] : 0;
  const float noise_ratio = std::max(typical(tissue, 0.45, ratio), negligible);
  const float usual = typical(tissue, 0.5, [&](Index i) { return blocks_[i].high_energy; });

  // Each round trusts the blocks that the last one's level explains, and averages them.
  constexpr int rounds = 2;
  // It starts near the usual level, or higher where all around is noise of the usual texture.
  constexpr float first_ceiling = 1.5F;
  std::vector<float> ordinary(count);
  for (Index i = 0; i < count; ++i) {
    ordinary[i] = ratio(i) < 4 * noise_ratio && 4 * ratio(i) > noise_ratio ? candidates[i] : 0;
  }
  const std::vector<float> quietest = quietest_near(2, ordinary);
  for (Index i = 0; i < count; ++i) {
    const float ceiling = first_ceiling * std::max(usual, is_data(i) ? quietest[i] : 0);
    levels_[i] = std::clamp(blocks_[i].high_energy, negligible * usual, ceiling);
  }
  for (int round = 0; round < rounds; ++round) {
    for (Index i = 0; i < count; ++i) {
      const float inverse = 1 / levels_[i];
      trust_[i] = candidates[i] * doubt(blocks_[i].mid_energy * inverse / noise_ratio, 1.1F, 2.1F) *
                  doubt(blocks_[i].high_energy * inverse, 1.3F, 2);
    }
    // Air is often clipped, so it has little say in the level of the tissue next to it.
    constexpr float air_weight = 0.1F;
    average_trusted(usual, air_weight, true);
  }
  // Lung is quieter than the chest wall, and keeps its vessels only at its own level.
  constexpr float own_weight = 4;
  average_trusted(usual, own_weight, false);

  const float highest = highest_level();
  constexpr float beyond_noise = 4;
  for (Index i = 0; i < count; ++i) {
    levels_[i] = std::min(levels_[i], highest);
    const float excess = blocks_[i].mid_energy - beyond_noise * noise_ratio * levels_[i];
    anatomy_ += is_data(i) ? std::max(excess, 0.0F) / count : 0;
  }
}

/// Sets the levels and streaks to local means over the trusted blocks: everywhere, or only where
/// that lowers the level in air.
void Survey::average_trusted(float usual, float air_weight, bool everywhere) {
  // A block's say falls by this factor with each block of distance: more is steadier and less
  // local.
  constexpr float decay = 0.6F;
  const Index count = count_of(blocks_);
  std::vector<Weighted> grid(count);
  for (Index i = 0; i < count; ++i) {
    const kernels::BlockMoments& block = blocks_[i];
    const float weight = trust_[i] * (in_object(i) ? 1 : air_weight);
    const float directed = weight / (block.gradient_energy + negligible * usual);
    // The usual level serves where nothing near is trusted.
    grid[i] = {weight * std::sqrt(block.high_energy / usual) + negligible,
               directed * block.gradient_cos, directed * block.gradient_sin, weight + negligible};
  }
  spread(grid, rows_, columns_, decay);
  for (Index i = 0; i < count; ++i) {
    const float inverse = 1 / grid[i][3];
    const float level = usual * (grid[i][0] * inverse) * (grid[i][0] * inverse);
    if (!everywhere && (in_object(i) || level > levels_[i])) continue;
    levels_[i] = level;
    streaks_[i] = {grid[i][1] * inverse, grid[i][2] * inverse};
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

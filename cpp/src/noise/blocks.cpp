#include "noise/blocks.hpp"

#include <cmath>

#include "support/statistics.hpp"

namespace fdsc::detail {
namespace {

using kernels::block_size;

constexpr float unbounded = std::numeric_limits<float>::max();

/// `alignment` is the squared strength of the block's streaks.
Blocks::Traits traits_of(const kernels::BlockMoments& block, bool data, float alignment,
                         bool is_line) {
  constexpr float rounding = 1e-12F;       // what float arithmetic leaves of a constant
  constexpr float most_flat = 0.8F;        // clipped or noise-free above this share
  constexpr float some_flat = 0.1F;        // more than rounding to integers leaves
  constexpr float least_gaussian = 0.08F;  // (geometric mean / RMS)^2 is 0.28 for noise
  constexpr float most_aligned = 0.85F;    // 1 for an edge or bars; streaks reach about 0.7
  // Noise spans over 4 of its sigmas in a block, a slope 3, and an edge or bars about 2.5.
  constexpr float edge_span = 3.4F;
  const float least_span = alignment > most_aligned * most_aligned ? 4.2F : 3;
  const float span =
      is_line ? unbounded : (block.highest - block.lowest) / std::sqrt(std::abs(block.variance));

  const bool varying = data && block.high_energy > rounding * (1 + block.low * block.low);
  const bool unlike_noise =
      span < least_span || block.flat_share > most_flat ||
      block.high_magnitude * block.high_magnitude < least_gaussian * block.high_energy;
  return {data,
          varying,
          varying && span < edge_span,
          varying && !unlike_noise,
          block.flat_share > some_flat,
          block.high_magnitude,
          block.lowest,
          block.highest};
}

}  // namespace

Blocks::Blocks(Shape slice)
    : grid(slice),
      is_line(slice.rows < 3 || slice.columns < 3),
      traits(grid.count()),
      low(grid.count()),
      mid_energy(grid.count()),
      high_energy(grid.count()),
      streak_cos(grid.count()),
      streak_sin(grid.count()) {}

Region Blocks::reads(const Region& tile) {
  return {tile.top, tile.left, round_up(tile.rows, block_size) + 1,
          round_up(tile.columns, block_size) + 1};
}

void Blocks::add_tile(const Bands& bands, const Region& tile) {
  const Index count = divide_up(tile.columns, block_size);
  std::array<kernels::BlockMoments, Tiles::largest_side / block_size> row;
  for (Index y = tile.top; y < tile.bottom(); y += block_size) {
    kernels::active().block_moments(bands.planes(), y - tile.top, count, row.data());
    for (Index i = 0; i < count; ++i) {
      const kernels::BlockMoments& block = row[i];
      const Region place{y, tile.left + i * block_size, block_size, block_size};
      const Index at = y / block_size * grid.columns() + place.left / block_size;
      const float inverse = 1 / (block.gradient_energy + std::numeric_limits<float>::min());
      const float cos = block.gradient_cos * inverse;
      const float sin = block.gradient_sin * inverse;
      const bool data = bands.count_padding(place) <= block_size * block_size / 4;
      traits[at] = traits_of(block, data, cos * cos + sin * sin, is_line);
      low[at] = block.low;
      mid_energy[at] = block.mid_energy;
      high_energy[at] = block.high_energy;
      streak_cos[at] = cos;
      streak_sin[at] = sin;
    }
  }
}

BlockValues<float> Blocks::quietest_near(const BlockValues<float>& energies, Index radius,
                                         Team& team) const {
  const auto of_data = [&](Index i) { return traits[i].data ? energies[i] : unbounded; };
  return grid.least_near(grid.map(team, of_data), radius, team);
}

Candidates Blocks::find_candidates(Team& team) const {
  Index varying = 0;
  Index edges = 0;
  for (const Traits& block : traits) {
    varying += block.varying ? 1 : 0;
    edges += block.edge ? 1 : 0;
  }
  // In foam or a test pattern, with edges everywhere, most of what passes for noise is more edges.
  constexpr double most_edges = 0.4;
  constexpr double clear_of_edges = 0.02;  // of their energy
  float loudest = unbounded;
  if (edges > most_edges * varying) {
    double edge_energy = 0;
    for (Index i = 0; i < grid.count(); ++i) edge_energy += traits[i].edge ? high_energy[i] : 0;
    loudest = static_cast<float>(clear_of_edges * edge_energy / edges);
  }

  constexpr float steepest = 200;  // noise leaves no neighbour this much quieter
  const BlockValues<float> quietest = quietest_near(high_energy, 1, team);
  Candidates found{grid.map(team, [&, loudest](Index i) {
    const float weight = traits[i].noise_like ? 1 : 0;
    return high_energy[i] <= std::min(steepest * quietest[i], loudest) ? weight : 0;
  })};
  const auto count = std::count(found.weights.begin(), found.weights.end(), 1.0F);
  found.share = static_cast<float>(count) / std::max<Index>(varying, 1);
  return found;
}

float Blocks::highest_noise() const {
  constexpr float headroom = 100;  // of a variance over a squared geometric mean
  float lowest = unbounded;
  float highest = -unbounded;
  for (const Traits& block : traits) {
    if (!block.data) continue;
    lowest = std::min(lowest, block.lowest);
    highest = std::max(highest, block.highest);
  }
  std::vector<float> magnitudes;
  for (const Traits& block : traits) {
    const bool clipped = block.partly_flat && (block.lowest == lowest || block.highest == highest);
    if (block.data && !clipped) magnitudes.push_back(block.high_magnitude);
  }
  if (magnitudes.empty()) return unbounded;
  const float quiet = quantile(std::move(magnitudes), 0.05);
  return headroom * quiet * quiet;
}

}  // namespace fdsc::detail

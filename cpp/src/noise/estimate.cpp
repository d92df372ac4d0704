#include "noise/estimate.hpp"

#include <cmath>

#include "noise/periodogram.hpp"
#include "support/checks.hpp"
#include "support/statistics.hpp"
#include "support/views.hpp"

namespace fdsc {
namespace detail {
namespace {

/// Some slices of an image, with their noise.
struct Sample {
  std::vector<Slice> slices;
  std::vector<NoiseLevel> levels;

  Sample(const Image& image, const std::vector<Index>& indices, std::optional<double> water,
         Team& team, double share = 0) {
    for (const Index index : indices) slices.push_back(Slice(image, index).in_exact_units());
    std::vector<const Slice*> pointers;
    pointers.reserve(slices.size());
    for (const Slice& slice : slices) pointers.push_back(&slice);
    levels = read_levels(pointers, water, team, share);
  }

  /// In the image's units.
  double sigma() const {
    std::vector<double> sigmas;
    for (Index i = 0; i < count_of(slices); ++i) {
      if (levels[i].is_noisy())
        sigmas.push_back(levels[i].typical_sigma() / slices[i].units().scale);
    }
    return sigmas.empty() ? 0 : quantile(std::move(sigmas), 0.5);
  }
};

Sample first_noisy_sample(const Image& image, std::optional<double> water, Team& team) {
  require_image(image);
  require_water(water);
  const std::vector<std::vector<Index>> samples = noise_samples(image.pixels.shape);
  for (auto indices = samples.begin();; ++indices) {
    Sample sample(image, *indices, water, team);
    if (sample.sigma() > 0 || indices + 1 == samples.end()) return sample;
  }
}

}  // namespace

NoiseModel estimate_model(const Image& image, std::optional<double> water, Team& team) {
  const Sample sample = first_noisy_sample(image, water, team);
  return {measure_spectrum(sample.slices, sample.levels, team).power, sample.sigma()};
}

}  // namespace detail

std::vector<std::vector<Index>> noise_samples(Shape series) {
  using detail::divide_up;
  constexpr Index most_slices = 8;
  constexpr Index enough_pixels = most_slices << 20;
  const Index pixels = std::max<Index>(series.rows * series.columns, 1);
  const Index size = std::min(most_slices, divide_up(enough_pixels, pixels));
  // Each set is the last one moved on by a slice, until all the slices have had their turn.
  std::vector<std::vector<Index>> samples{detail::spread_evenly(series.slices, size)};
  while (detail::count_of(samples) < divide_up(series.slices, size)) {
    std::vector<Index> next = samples.back();
    for (Index& slice : next) slice = (slice + 1) % series.slices;
    samples.push_back(std::move(next));
  }
  return samples;
}

NoiseModel estimate_noise(const Image& image, std::optional<double> water,
                          const Execution& execution) {
  detail::Team team(execution);
  const NoiseModel model = detail::estimate_model(image, water, team);
  team.finish();
  return model;
}

double noise_sigma(const Image& image, std::optional<double> water, const Execution& execution) {
  detail::Team team(execution);
  const double sigma = detail::first_noisy_sample(image, water, team).sigma();
  team.finish();
  return sigma;
}

void noise_map(const Image& image, const NoiseModel& /*model*/, View sigma,
               std::optional<double> water, const Execution& execution) {
  using namespace detail;
  require_image(image);
  require_water(water);
  const Shape shape = image.pixels.shape;
  require_shape("sigma", sigma, shape);
  const Tiles tiles(shape);
  Team team(execution);
  for (Index z = 0; z < shape.slices; ++z) {
    const Sample sample(image, {z}, water, team, 1.0 / shape.slices);
    const Slice& slice = sample.slices[0];
    team.run(tiles.count(), [&](Index task, int /*worker*/) {
      const Region tile = tiles[task];
      Matrix pixels(tile.rows, tile.columns);
      Matrix sigmas(tile.rows, tile.columns);
      slice.read(tile, pixels[0], pixels.stride());
      sample.levels[0].sigmas(tile, 1, sigmas[0], sigmas.stride());
      for (Index y = 0; y < tile.rows; ++y) {
        float* row = sigmas[y];
        for (Index x = 0; x < tile.columns; ++x) row[x] = std::isnan(pixels[y][x]) ? 0 : row[x];
        store_values(row, tile.columns, 1 / slice.units().scale, slices_of(sigma, z), tile.top + y,
                     tile.left);
      }
    });
  }
  team.finish();
}

}  // namespace fdsc

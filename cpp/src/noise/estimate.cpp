#include "noise/estimate.hpp"

#include <cmath>

#include "noise/periodogram.hpp"
#include "support/checks.hpp"
#include "support/statistics.hpp"
#include "support/views.hpp"

namespace fdsc {
namespace detail {
namespace {

NoiseModel model_of(const std::vector<SurveyedSlice>& slices, Team& team) {
  const Spectrum spectrum = measure_spectrum(slices, team);
  std::vector<double> sigmas;
  for (const auto& [slice, survey] : slices) {
    for (const Index block : survey.grid().sample()) {
      if (!survey.is_noisy() || !survey.is_data(block) || !survey.in_object(block)) continue;
      sigmas.push_back(std::sqrt(survey.levels()[block]) / slice.units().scale);
    }
  }
  const double high_sigma = sigmas.empty() ? 0 : quantile(std::move(sigmas), 0.5);
  return {spectrum.power, high_sigma / std::sqrt(Survey::expected_level(spectrum))};
}

}  // namespace

NoiseModel estimate_model(Surveyor& surveyor, Team& team) {
  NoiseModel model;
  for (const std::vector<Index>& sample : noise_samples(surveyor.shape())) {
    std::vector<SurveyedSlice> slices = surveyor.several(sample);
    model = model_of(slices, team);
    if (model.sigma == 0) continue;
    for (Index i = 0; i < count_of(sample); ++i) surveyor.keep(sample[i], std::move(slices[i]));
    break;
  }
  return model;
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
  detail::require_image(image);
  detail::require_water(water);
  detail::Team team(execution);
  detail::Surveyor surveyor(image, water, team);
  const NoiseModel model = detail::estimate_model(surveyor, team);
  team.finish();
  return model;
}

void noise_map(const Image& image, const NoiseModel& model, View sigma, std::optional<double> water,
               const Execution& execution) {
  using namespace detail;
  require_image(image);
  require_water(water);
  const Shape shape = image.pixels.shape;
  require_shape("sigma", sigma, shape);
  const float share = Survey::expected_level(spectrum_of(model));
  Team team(execution);
  Surveyor surveyor(image, water, team);
  for (Index z = 0; z < shape.slices; ++z) {
    const SurveyedSlice source = surveyor.one(z, 1.0 / shape.slices);
    team.run(shape.rows, [&](Index y, int /*worker*/) {
      std::vector<float> row(shape.columns);
      source.slice.read({y, 0, 1, shape.columns}, row.data(), 0);
      for (Index x = 0; x < shape.columns; ++x) {
        row[x] = std::isnan(row[x]) ? 0 : std::sqrt(source.survey.level_at(y, x) / share);
      }
      kernels::active().store_row({}, row.data(), 1 / source.slice.units().scale, shape.columns,
                                  row_of(slices_of(sigma, z), y, 0));
    });
  }
  team.finish();
}

}  // namespace fdsc

#include "pipeline/slab.hpp"

#include <cmath>
#include <deque>

#include "support/statistics.hpp"
#include "support/tune.hpp"
#include "support/views.hpp"

namespace fdsc::detail {
namespace {

constexpr Index rows_a_task = 32;

/// The weight of the slices at `distance` from the middle in an even cosine. The odd ones are zero
/// at the middle slice, so it does not need them.
float cosine(Index component, Index distance, Index reach) {
  const Index size = 2 * reach + 1;
  return static_cast<float>(std::sqrt((component == 0 ? 1.0 : 2.0) / size) *
                            std::cos(2 * pi * component * distance / size));
}

/// Reflects about the end slices, without repeating them.
Index neighbour(Index index, Index slices) {
  const Index phase = std::abs(index) % (2 * slices - 2);
  return phase < slices ? phase : 2 * slices - 2 - phase;
}

std::deque<Plane> components_of(const Image& image, Index index, const Slice& middle, Index reach,
                                Team& team) {
  const Shape shape = middle.shape();
  std::vector<Slice> neighbours(2 * reach + 1);
  team.run(count_of(neighbours), [&](Index i, int /*worker*/) {
    const Index z = neighbour(index + i - reach, image.pixels.shape.slices);
    neighbours[i] = Slice(image, z).in_units(middle.units());
  });
  std::deque<Plane> components;
  for (Index c = 0; c <= reach; ++c) components.emplace_back(shape);
  team.run(divide_up(shape.rows, rows_a_task), [&](Index task, int /*worker*/) {
    const Region strip{task * rows_a_task, 0, std::min(rows_a_task, shape.rows - task * rows_a_task),
                       shape.columns};
    const Index size = strip.rows * strip.columns;
    std::vector<float> own(size);
    std::vector<float> other(size);
    middle.read(strip, own.data(), strip.columns);
    for (const Plane& component : components) std::fill_n(component[strip.top], size, 0.0F);
    for (Index i = 0; i < count_of(neighbours); ++i) {
      neighbours[i].read(strip, other.data(), strip.columns);
      // The middle slice stands in for a neighbour's padding; its own padding stays padding.
      for (Index k = 0; k < size; ++k) other[k] = std::isnan(other[k]) ? own[k] : other[k];
      for (Index c = 0; c <= reach; ++c) {
        const float weight = cosine(c, i - reach, reach);
        float* out = components[c][strip.top];
        for (Index k = 0; k < size; ++k) out[k] += weight * other[k];
      }
    }
  });
  return components;
}

/// A component's noise variance, as a multiple of the middle slice's.
float noise_ratio(const Plane& component, const Survey& middle, Team& team) {
  const SurveyedSlice measured = survey_slices(component.view(), {0}, {}, team)[0];
  const double scale = measured.slice.units().scale;
  std::vector<float> ratios;
  for (Index block = 0; block < count_of(middle.levels()); ++block) {
    if (middle.trust(block) == 0 || !middle.in_object(block)) continue;
    ratios.push_back(measured.survey.levels()[block] / middle.levels()[block]);
  }
  return ratios.empty() ? 0 : static_cast<float>(quantile(std::move(ratios), 0.5) / scale / scale);
}

}  // namespace

int slab_reach(double slice_spacing, double pixel_spacing) {
  if (slice_spacing <= 0 || pixel_spacing <= 0) return 0;
  return slice_spacing <= 2 ? TUNE("REACH", 1) : 0;
}

bool denoise_in_slab(const Pipeline& pipeline, const Image& image, Index index, const Job& job,
                     const Survey& survey, std::vector<Workspace>& workspaces, Team& team,
                     double share) {
  const Index reach = std::min<Index>(slab_reach(image.slice_spacing, image.pixel_spacing),
                                      image.pixels.shape.slices - 1);
  if (reach == 0 || !survey.is_noisy()) return false;
  const Shape shape = job.slice->shape();
  const std::deque<Plane> components = components_of(image, index, *job.slice, reach, team);

  std::deque<Slice> slices;
  std::deque<Plane> changes;
  std::vector<Job> jobs;
  for (const Plane& component : components) {
    const float ratio = noise_ratio(component, survey, team);
    if (TUNE("DEBUG", 0)) std::printf("%g ", ratio);
    jobs.push_back({&slices.emplace_back(component.view()), job.noise.times(ratio),
                    changes.emplace_back(shape).sink()});
  }
  pipeline.run(jobs, workspaces, team, share);

  team.run(shape.rows, [&](Index y, int /*worker*/) {
    std::vector<float> change(shape.columns);
    for (Index c = 0; c <= reach; ++c) {
      const float weight = cosine(c, 0, reach);
      for (Index x = 0; x < shape.columns; ++x) change[x] += weight * changes[c][y][x];
    }
    job.sink(y, 0, shape.columns, change.data());
  });
  return true;
}

}  // namespace fdsc::detail

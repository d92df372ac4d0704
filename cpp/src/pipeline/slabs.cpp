#include "pipeline/slabs.hpp"

#include <cmath>

#include "support/statistics.hpp"

namespace fdsc::detail {
namespace {

/// The orthonormal cosines, as [component][slice].
constexpr std::array<std::array<float, 3>, 3> cosines{{{0.57735027F, 0.57735027F, 0.57735027F},
                                                       {0.70710678F, 0, -0.70710678F},
                                                       {0.40824829F, -0.81649658F, 0.40824829F}}};

/// What a component holds, in the middle slice's units.
struct Content {
  float noise_ratio;  // to the middle slice's variance; 1 where slices share no noise
  float anatomy;
};

Content measure(const Plane& component, const Survey& middle, Team& team) {
  const SurveyedSlice measured = Surveyor(component.view(), {}, team).one(0);
  const auto scale = static_cast<float>(measured.slice.units().scale);
  std::vector<float> ratios{0};
  for (Index block = 0; block < middle.grid().count(); ++block) {
    if (!middle.shows_noise(block)) continue;
    ratios.push_back(measured.survey.levels()[block] / middle.levels()[block]);
  }
  return {quantile(std::move(ratios), 0.5) / scale / scale,
          measured.survey.anatomy() / scale / scale};
}

bool is_worth_coding(const std::vector<Content>& contents, const Survey& middle) {
  // The mean component has 3 times the variance if the slices have the very same noise.
  constexpr float most_shared = 2.05F;
  // The differences hold twice the mean's anatomy if the slices are unrelated.
  constexpr float most_different = 0.6F;
  constexpr float faint = 0.05F;  // of the noise; such differences cost nothing
  const float differences = contents[1].anatomy + contents[2].anatomy;
  return contents[0].noise_ratio > 0 && contents[0].noise_ratio < most_shared &&
         differences <
             most_different * contents[0].anatomy +
                 faint * quantile<float>({middle.levels().begin(), middle.levels().end()}, 0.5);
}

}  // namespace

int slab_reach(double slice_spacing, double pixel_spacing) {
  constexpr double widest_millimetres = 2;
  constexpr double widest_pixels = 8;
  const double widest = std::min(widest_millimetres, widest_pixels * pixel_spacing);
  return slice_spacing > 0 && slice_spacing <= widest ? 2 : 0;
}

Slabs::Slabs(const Pipeline& pipeline, Surveyor& surveyor, NoiseOf noise_of,
             std::vector<Workspace>& workspaces, Team& team)
    : pipeline_(pipeline),
      surveyor_(surveyor),
      noise_of_(std::move(noise_of)),
      workspaces_(workspaces),
      team_(team) {}

const SurveyedSlice& Slabs::source(Index index) {
  if (sources_.count(index) == 0) sources_[index] = surveyor_.one(index);
  return sources_[index];
}

void Slabs::code_alone(Index index, double share) {
  const SurveyedSlice& own = source(index);
  const Plane& change = changes_.emplace(index, own.slice.shape()).first->second;
  pipeline_.run({{&own.slice, noise_of_(own), change.sink()}}, workspaces_, team_, share);
}

std::vector<Plane> Slabs::components(Index middle) {
  const Slice& own = source(middle).slice;
  const Slice before = source(middle - 1).slice.in_units(own.units());
  const Slice after = source(middle + 1).slice.in_units(own.units());
  const Shape shape = own.shape();
  std::vector<Plane> planes;
  planes.reserve(depth);
  for (Index c = 0; c < depth; ++c) planes.emplace_back(shape);
  team_.run(shape.rows, [&](Index y, int /*worker*/) {
    const Region row{y, 0, 1, shape.columns};
    const std::array<float*, depth> values{planes[0][y], planes[1][y], planes[2][y]};
    before.read(row, values[0], 0);
    own.read(row, values[1], 0);
    after.read(row, values[2], 0);
    // Padding in any slice makes padding in every component.
    for (Index x = 0; x < shape.columns; ++x) {
      const std::array<float, depth> in{values[0][x], values[1][x], values[2][x]};
      for (Index c = 0; c < depth; ++c) {
        values[c][x] = cosines[c][0] * in[0] + cosines[c][1] * in[1] + cosines[c][2] * in[2];
      }
    }
  });
  return planes;
}

Slabs::Slab Slabs::code_slab(Index middle, double share) {
  const SurveyedSlice& own = source(middle);
  if (!own.survey.is_noisy()) return {};
  // Slices this far apart in scale show nothing alike, and would overflow each other's units.
  constexpr double widest_ratio = 1e6;
  const auto [least, most] =
      std::minmax({source(middle - 1).slice.units().scale, own.slice.units().scale,
                   source(middle + 1).slice.units().scale});
  if (most > widest_ratio * least) return {};
  Slab slab{components(middle), {}, own.slice.units().scale};
  std::vector<Content> contents;
  contents.reserve(depth);
  for (const Plane& plane : slab.components) contents.push_back(measure(plane, own.survey, team_));
  if (!is_worth_coding(contents, own.survey)) return {};

  std::array<Slice, depth> slices;
  std::vector<Job> jobs;
  for (Index c = 0; c < depth; ++c) {
    slices[c] = Slice(slab.components[c].view());
    const Plane& change = slab.changes.emplace_back(own.slice.shape());
    // One component's grain is enough to hide the smaller errors of three slices' estimate.
    jobs.push_back(
        {&slices[c], noise_of_(own).times(contents[c].noise_ratio), change.sink(), c == 0});
  }
  Pipeline sparser = pipeline_;
  sparser.layout.step = pipeline_.layout.side / 2 - 1;  // each slice gets three slabs' patches
  sparser.run(jobs, workspaces_, team_, share);
  return slab;
}

std::vector<float> Slabs::estimate_alone(Index index, const kernels::Units& units, Index y) const {
  const Slice& slice = sources_.at(index).slice;
  std::vector<float> row(slice.shape().columns);
  const auto ratio = static_cast<float>(units.scale / slice.units().scale);
  slice.read({y, 0, 1, count_of(row)}, row.data(), 0);
  const auto shift = static_cast<float>((slice.units().offset - units.offset) * units.scale);
  const float* change = changes_.at(index)[y];
  for (Index x = 0; x < count_of(row); ++x) row[x] = (row[x] + change[x]) * ratio + shift;
  return row;
}

/// From 0 to 1: how far a pixel stands out from both neighbouring slices. A slab would fade it.
std::vector<float> Slabs::isolation(Index index, Index y) const {
  const SurveyedSlice& own = sources_.at(index);
  const kernels::Units& units = own.slice.units();
  const Index last = surveyor_.shape().slices - 1;
  const std::vector<float> before = estimate_alone(index > 0 ? index - 1 : 1, units, y);
  const std::vector<float> after = estimate_alone(index < last ? index + 1 : last - 1, units, y);
  std::vector<float> row = estimate_alone(index, units, y);
  const NoiseLevel noise = noise_of_(own);
  constexpr float faintest = 0.45F;  // in sigmas; full at twice this
  float threshold = 0;
  for (Index x = 0; x < count_of(row); ++x) {
    if (x % kernels::block_size == 0) threshold = faintest * std::sqrt(noise.at(y, x));
    const float excess =
        std::max(row[x] - std::max(before[x], after[x]), std::min(before[x], after[x]) - row[x]);
    row[x] = excess > threshold ? std::min(excess / threshold - 1, 1.0F) : 0;
  }
  return row;
}

std::vector<float> Slabs::combined_change(Index index, Index y) const {
  const Slice& slice = sources_.at(index).slice;
  const Index columns = slice.shape().columns;
  std::vector<float> sums(columns);
  std::vector<float> counts(columns);
  for (const auto& [middle, slab] : slabs_) {
    if (slab.changes.empty()) continue;
    const auto ratio = static_cast<float>(slice.units().scale / slab.scale);
    for (Index c = 0; c < depth; ++c) {
      const float weight = ratio * cosines[c][index - middle + 1];
      const float* change = slab.changes[c][y];
      for (Index x = 0; x < columns; ++x) sums[x] += weight * change[x];
    }
    const float* mean = slab.components[0][y];
    for (Index x = 0; x < columns; ++x) counts[x] += std::isnan(mean[x]) ? 0 : 1;
  }
  std::vector<float> change = isolation(index, y);
  const float* alone = changes_.at(index)[y];
  for (Index x = 0; x < columns; ++x) {
    const float together = sums[x] / counts[x];
    change[x] = counts[x] > 0 ? together + change[x] * (alone[x] - together) : alone[x];
  }
  return change;
}

void Slabs::denoise(Index index, const View& output, double share) {
  const Index last = surveyor_.shape().slices - 1;
  sources_.erase(index - 2);
  changes_.erase(index - 2);
  slabs_.erase(index - 2);
  for (Index z = std::max<Index>(index - 1, 0); z <= std::min(index + 1, last); ++z) {
    const double part = z == std::min(index + 1, last) ? share / 2 : 0;
    if (changes_.count(z) == 0) code_alone(z, part);
    if (z > 0 && z < last && slabs_.count(z) == 0) slabs_[z] = code_slab(z, part);
  }
  const Slice& slice = source(index).slice;
  team_.run(output.shape.rows, [&](Index y, int /*worker*/) {
    slice.write_changed(y, 0, output.shape.columns, combined_change(index, y).data(), output);
  });
}

}  // namespace fdsc::detail

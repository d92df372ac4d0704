#include "coding/group_filters.hpp"

#include <cmath>
#include <numeric>

#include "coding/shared_basis.hpp"
#include "support/eigensystem.hpp"

namespace fdsc::detail {
namespace {

using kernels::scale_count;
using kernels::width;

/// The amplitudes at which a group is tried: the signal-to-noise ratio of a typical group's first
/// `leading` coefficients together.
constexpr std::array<float, scale_count> scales{3, 10, 30, 100, 400, 2000, 2e4F, 2e5F};
constexpr Index leading = 4;
/// The amplitude assumed in a flat patch. More keeps faint lesions better, and more noise.
constexpr float flat_scale = 2.5F;

Matrix flat_synthesis(const SharedBasis& basis) {
  Matrix synthesis(width, basis.to_pixels.columns());
  const float* variances = basis.variances.data();
  const float total = std::accumulate(variances, variances + leading, 0.0F);
  for (Index j = 0; j < width; ++j) {
    const float ratio = flat_scale * variances[j] / total;
    for (Index i = 0; i < synthesis.columns(); ++i) {
      synthesis[j][i] = basis.to_pixels[j][i] * ratio / (1 + ratio);
    }
  }
  return synthesis;
}

/// Returns each coefficient's signal variance.
std::vector<float> diagonalise(const Mixture& mixture, Index index, const SharedBasis& basis,
                               int steps, GroupFilters::Group& group) {
  Matrix atoms(mixture.rank, mixture.side * mixture.side);
  for (Index j = 0; j < mixture.rank; ++j) mixture.copy_scaled(index, j, 1, atoms[j]);
  const Matrix whitened = atoms * basis.from_atoms;
  const Eigensystem<float> signal = rough_eigensystem(whitened * whitened.transposed(), steps);
  Matrix directions = signal.vectors * whitened;
  constexpr float rounding = 1e-3F;
  std::vector<float> variances = orthonormalise(directions, rounding * std::sqrt(signal.values[0]));
  for (float& value : variances) value *= value;
  group.analysis = directions.transposed();
  group.synthesis = directions * basis.to_pixels;
  return variances;
}

/// Twice a patch's log-likelihood is, up to a constant, its offset + sum(gain * coefficient^2).
void tabulate(const std::vector<float>& variances, float typical, float weight, FilterEffort effort,
              Index index, GroupFilters& filters) {
  GroupFilters::Group& group = filters.groups[index];
  GroupFilters::Panel& panel = filters.panels[index / width];
  const Index lane = index % width;
  group.gains = Matrix(scale_count, count_of(variances));
  for (Index s = 0; s < scale_count; ++s) {
    double determinant = 1;
    for (Index j = 0; j < count_of(variances); ++j) {
      const float ratio = scales[s] * variances[j] / typical;
      group.gains[s][j] = ratio / (1 + ratio);
      if (j >= effort.rank) continue;
      panel.gains[j * scale_count + s][lane] = group.gains[s][j];
      determinant *= 1 + ratio;
    }
    panel.offsets[s][lane] = static_cast<float>(2 * std::log(weight) - std::log(determinant));
  }
  for (Index i = 0; i < panel.analysis.rows(); ++i) {
    for (Index j = 0; j < std::min(effort.rank, count_of(variances)); ++j) {
      panel.analysis[i][j * width + lane] = group.analysis[i][j];
    }
  }
}

GroupFilters::Panel empty_panel(FilterEffort effort, Index length) {
  GroupFilters::Panel panel{Matrix(std::min(effort.coordinates, length), effort.rank * width),
                            Matrix(effort.rank * scale_count, width), Matrix(scale_count, width)};
  std::fill_n(panel.offsets[0], scale_count * width, std::numeric_limits<float>::lowest());
  return panel;
}

}  // namespace

GroupFilters prepare_filters(const Mixture& mixture, const Spectrum& spectrum, FilterEffort effort,
                             Team& team) {
  const Index groups = mixture.groups();
  SharedBasis basis = shared_basis(mixture, spectrum, team);
  GroupFilters filters;
  filters.groups.resize(groups);
  std::vector<std::vector<float>> variances(groups);
  team.run(groups, [&](Index group, int /*worker*/) {
    variances[group] = diagonalise(mixture, group, basis, effort.steps, filters.groups[group]);
  });
  filters.to_shared = std::move(basis.from_pixels);
  filters.flat_synthesis = flat_synthesis(basis);
  filters.panels.assign(divide_up(groups, width), empty_panel(effort, mixture.side * mixture.side));
  float typical = 0;
  for (const std::vector<float>& own : variances) {
    typical += std::accumulate(own.begin(), own.begin() + leading, 0.0F) / groups;
  }
  for (Index group = 0; group < groups; ++group) {
    tabulate(variances[group], typical, mixture.weights[group], effort, group, filters);
  }
  return filters;
}

}  // namespace fdsc::detail

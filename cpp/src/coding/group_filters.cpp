#include "coding/group_filters.hpp"

#include <cmath>
#include <numeric>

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

/// A group's atoms as rows, each as long as its standard deviation.
Matrix scaled_atoms(const Mixture& mixture, Index group) {
  const Index length = mixture.side * mixture.side;
  Matrix atoms(mixture.rank, length);
  for (Index j = 0; j < mixture.rank; ++j) {
    const Index atom = group * mixture.rank + j;
    const float scale = std::sqrt(mixture.variances[atom]) / Mixture::unit;
    for (Index i = 0; i < length; ++i) atoms[j][i] = scale * mixture.atoms[atom * length + i];
  }
  return atoms;
}

/// The blur of the scan's reconstruction kernel, as a matrix on patches. The noise has passed the
/// same kernel, so past its peak its spectrum falls as the kernel's response does.
Matrix kernel_blur(const Spectrum& spectrum, Index side) {
  const Spectrum round = spectrum.isotropic();
  const Spectrum response = Spectrum::of([&](float down, float across) {
    constexpr int steps = 16;
    constexpr float scatter = 1.3F;  // of a measured spectrum, which is no fall
    float peak = std::numeric_limits<float>::min();
    for (int i = steps / 4; i <= steps; ++i) {
      peak = std::max(peak, round.at(down * i / steps, across * i / steps));
    }
    return std::sqrt(std::min(1.0F, scatter * round.at(down, across) / peak));
  });
  Matrix blur = response.covariance(side);
  for (Index i = 0; i < blur.rows(); ++i) {
    const float total = std::accumulate(blur[i], blur[i] + blur.columns(), 0.0F);
    for (Index j = 0; j < blur.columns(); ++j) blur[i][j] /= total;
  }
  return blur.transposed();
}

/// The covariance of all the groups together.
Matrix pooled_covariance(const Mixture& mixture, const std::vector<Matrix>& atoms) {
  Matrix pooled(atoms[0].columns(), atoms[0].columns());
  for (Index group = 0; group < mixture.groups(); ++group) {
    const Matrix covariance = atoms[group].transposed() * atoms[group];
    const float weight = mixture.weights[group];
    for (Index i = 0; i < pooled.rows() * pooled.stride(); ++i) {
      pooled[0][i] += weight * covariance[0][i];
    }
  }
  return pooled;
}

void prepare_shared(const Matrix& pooled, const Spectrum& spectrum, Index side,
                    GroupFilters& filters) {
  // A soft kernel leaves no noise at high frequencies, and whitening would blow up what is there.
  Spectrum detail = spectrum * Spectrum::detail_band();
  constexpr float floor_share = 0.015F;
  const float floor = floor_share * detail.variance();
  for (float& power : detail.power) power += floor;
  const Matrix noise = detail.covariance(side);
  const Matrix whiten = whitener(noise);
  const Eigensystem<float> signal = eigensystem(whiten * pooled * whiten.transposed());
  const Matrix shared = signal.vectors * whiten;
  filters.to_shared = shared.transposed();

  const Matrix to_pixels = shared * noise;
  filters.flat_synthesis = Matrix(width, side * side);
  const float total = std::accumulate(signal.values.begin(), signal.values.begin() + leading, 0.0F);
  for (Index j = 0; j < width; ++j) {
    const float ratio = flat_scale * signal.values[j] / total;
    for (Index i = 0; i < side * side; ++i) {
      filters.flat_synthesis[j][i] = to_pixels[j][i] * ratio / (1 + ratio);
    }
  }
}

/// Returns each coefficient's signal variance.
std::vector<float> diagonalise(const Matrix& atoms, const Matrix& to_shared,
                               GroupFilters::Group& group) {
  const Matrix whitened = atoms * to_shared;
  Eigensystem<float> signal = eigensystem(whitened * whitened.transposed());
  const float rounding = 1e-6F * signal.values[0];
  for (Index j = 0; j < atoms.rows(); ++j) {
    const float scale = signal.values[j] > rounding ? 1 / std::sqrt(signal.values[j]) : 0;
    for (Index i = 0; i < atoms.rows(); ++i) signal.vectors[j][i] *= scale;
  }
  group.analysis = (signal.vectors * whitened).transposed();
  group.synthesis = signal.vectors * atoms;
  return signal.values;
}

/// Twice a patch's log-likelihood is, up to a constant, its offset + sum(gain * coefficient^2).
void tabulate(const std::vector<float>& variances, float typical, float weight, ScoringSize scoring,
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
      if (j >= scoring.rank) continue;
      panel.gains[j * scale_count + s][lane] = group.gains[s][j];
      determinant *= 1 + ratio;
    }
    panel.offsets[s][lane] = static_cast<float>(2 * std::log(weight) - std::log(determinant));
  }
  for (Index i = 0; i < panel.analysis.rows(); ++i) {
    for (Index j = 0; j < std::min(scoring.rank, count_of(variances)); ++j) {
      panel.analysis[i][j * width + lane] = group.analysis[i][j];
    }
  }
}

GroupFilters::Panel empty_panel(ScoringSize scoring, Index length) {
  GroupFilters::Panel panel{Matrix(std::min(scoring.coordinates, length), scoring.rank * width),
                            Matrix(scoring.rank * scale_count, width), Matrix(scale_count, width)};
  std::fill_n(panel.offsets[0], scale_count * width, std::numeric_limits<float>::lowest());
  return panel;
}

}  // namespace

std::vector<GroupFilters> prepare_filters(const Mixture& mixture,
                                          const std::vector<Spectrum>& spectra, ScoringSize scoring,
                                          Team& team) {
  const Index groups = mixture.groups();
  std::vector<Matrix> atoms(groups);
  const Matrix blur = kernel_blur(spectra[0], mixture.side);
  team.run(groups, [&](Index group, int /*worker*/) {
    atoms[group] = scaled_atoms(mixture, group) * blur;
  });
  const Matrix pooled = pooled_covariance(mixture, atoms);

  std::vector<GroupFilters> filters(spectra.size());
  team.run(count_of(spectra), [&](Index i, int /*worker*/) {
    prepare_shared(pooled, spectra[i], mixture.side, filters[i]);
    filters[i].groups.resize(groups);
    filters[i].panels.assign(divide_up(groups, width), empty_panel(scoring, pooled.rows()));
  });
  std::vector<std::vector<float>> variances(spectra.size() * groups);
  team.run(count_of(variances), [&](Index task, int /*worker*/) {
    GroupFilters& target = filters[task / groups];
    variances[task] =
        diagonalise(atoms[task % groups], target.to_shared, target.groups[task % groups]);
  });
  team.run(count_of(spectra), [&](Index i, int /*worker*/) {
    const std::vector<float>* own = &variances[i * groups];
    float typical = 0;
    for (Index group = 0; group < groups; ++group) {
      typical += std::accumulate(own[group].begin(), own[group].begin() + leading, 0.0F) / groups;
    }
    for (Index group = 0; group < groups; ++group) {
      tabulate(own[group], typical, mixture.weights[group], scoring, group, filters[i]);
    }
  });
  return filters;
}

}  // namespace fdsc::detail

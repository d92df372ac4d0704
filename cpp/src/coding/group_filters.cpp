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

/// Writes a group's first `count` atoms from row `first` on, each as long as its standard deviation
/// times `factor`.
void copy_atoms(const Mixture& mixture, Index group, Index count, float factor, Matrix& rows,
                Index first) {
  const Index length = mixture.side * mixture.side;
  for (Index j = 0; j < count; ++j) {
    const Index atom = group * mixture.rank + j;
    const float scale = factor * std::sqrt(mixture.variances[atom]) / Mixture::unit;
    const std::int16_t* values = &mixture.atoms[atom * length];
    std::transform(values, values + length, rows[first + j], [=](float v) { return scale * v; });
  }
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
  return blur;
}

/// The covariance of all the groups together. Their leading atoms hold nearly all of it.
Matrix pooled_covariance(const Mixture& mixture) {
  Matrix atoms(mixture.groups() * width, mixture.side * mixture.side);
  for (Index group = 0; group < mixture.groups(); ++group) {
    copy_atoms(mixture, group, width, std::sqrt(mixture.weights[group]), atoms, group * width);
  }
  return atoms.transposed() * atoms;
}

/// The noise of the detail band, between the pixels of a patch.
Matrix noise_covariance(const Spectrum& spectrum, Index side) {
  // A soft kernel leaves no noise at high frequencies, and whitening would blow up what is there.
  Spectrum detail = spectrum * Spectrum::detail_band();
  constexpr float floor_share = 0.015F;
  const float floor = floor_share * detail.variance();
  for (float& power : detail.power) power += floor;
  return detail.covariance(side);
}

/// The ways into and out of one spectrum's shared coordinates.
struct SharedBasis {
  Matrix noise;
  Matrix whiten;
  Matrix from_atoms;  // through the kernel's blur
  Matrix to_pixels;
};

void prepare_shared(const Matrix& pooled, const Matrix& blur, SharedBasis& basis,
                    GroupFilters& filters) {
  constexpr int steps = 4;  // with fewer, faint lesions keep less contrast
  const Matrix seen = basis.whiten * blur;
  const Eigensystem<float> signal = rough_eigensystem(seen * pooled * seen.transposed(), steps);
  const Matrix shared = signal.vectors * basis.whiten;
  filters.to_shared = shared.transposed();
  basis.from_atoms = (shared * blur).transposed();
  basis.to_pixels = shared * basis.noise;

  filters.flat_synthesis = Matrix(width, pooled.columns());
  const float total = std::accumulate(signal.values.begin(), signal.values.begin() + leading, 0.0F);
  for (Index j = 0; j < width; ++j) {
    const float ratio = flat_scale * signal.values[j] / total;
    for (Index i = 0; i < pooled.columns(); ++i) {
      filters.flat_synthesis[j][i] = basis.to_pixels[j][i] * ratio / (1 + ratio);
    }
  }
}

/// Returns each coefficient's signal variance.
std::vector<float> diagonalise(const Mixture& mixture, Index index, const SharedBasis& basis,
                               int steps, GroupFilters::Group& group) {
  Matrix atoms(mixture.rank, mixture.side * mixture.side);
  copy_atoms(mixture, index, mixture.rank, 1, atoms, 0);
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

std::vector<GroupFilters> prepare_filters(const Mixture& mixture,
                                          const std::vector<Spectrum>& spectra, FilterEffort effort,
                                          Team& team) {
  const Index groups = mixture.groups();
  const Index count = count_of(spectra);
  std::vector<SharedBasis> bases(count);
  Matrix blur;
  Matrix pooled;
  team.run(count + 1, [&](Index task, int /*worker*/) {
    if (task == count) {
      pooled = pooled_covariance(mixture);
      blur = kernel_blur(spectra[0], mixture.side);
    } else {
      bases[task].noise = noise_covariance(spectra[task], mixture.side);
      bases[task].whiten = whitener(bases[task].noise);
    }
  });

  std::vector<GroupFilters> filters(count);
  team.run(count, [&](Index i, int /*worker*/) {
    prepare_shared(pooled, blur, bases[i], filters[i]);
    filters[i].groups.resize(groups);
    filters[i].panels.assign(divide_up(groups, width), empty_panel(effort, blur.rows()));
  });
  std::vector<std::vector<float>> variances(count * groups);
  team.run(count_of(variances), [&](Index task, int /*worker*/) {
    variances[task] = diagonalise(mixture, task % groups, bases[task / groups], effort.steps,
                                  filters[task / groups].groups[task % groups]);
  });
  team.run(count, [&](Index i, int /*worker*/) {
    const std::vector<float>* own = &variances[i * groups];
    float typical = 0;
    for (Index group = 0; group < groups; ++group) {
      typical += std::accumulate(own[group].begin(), own[group].begin() + leading, 0.0F) / groups;
    }
    for (Index group = 0; group < groups; ++group) {
      tabulate(own[group], typical, mixture.weights[group], effort, group, filters[i]);
    }
  });
  return filters;
}

}  // namespace fdsc::detail

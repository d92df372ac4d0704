#include "pipeline/components.hpp"

#include <cmath>
#include <numeric>

#include "support/eigensystem.hpp"

namespace fdsc::detail {
namespace {

/// With fewer volumes, no component can be told to be noise by comparing it with the others.
constexpr Index fewest_to_drop_any = 5;

/// The mean of the outer products of some rows.
Matrix covariance(const Matrix& rows, const std::vector<Index>& chosen) {
  constexpr Index together = 256;  // few enough for float sums
  const Index size = rows.columns();
  BasicMatrix<double> total(size, size);
  for (Index first = 0; first < count_of(chosen); first += together) {
    Matrix part(std::min(together, count_of(chosen) - first), size);
    for (Index i = 0; i < part.rows(); ++i) std::copy_n(rows[chosen[first + i]], size, part[i]);
    const Matrix sums = part.transposed() * part;
    for (Index i = 0; i < size * size; ++i) total[i / size][i % size] += sums[i / size][i % size];
  }
  Matrix mean(size, size);
  for (Index i = 0; i < size * size; ++i) {
    mean[i / size][i % size] = static_cast<float>(total[i / size][i % size] / count_of(chosen));
  }
  return mean;
}

}  // namespace

std::optional<Components> Components::of(const std::vector<Slice>& slices, Team& team) {
  Components components;
  components.measure_cells(slices, team);
  const std::optional<Matrix> noise = components.noise_covariance();
  if (!noise) return std::nullopt;
  components.diagonalise(*noise);
  Matrix apart(noise->rows(), noise->rows());
  for (Index v = 0; v < apart.rows(); ++v) apart[v][v] = 1 / std::sqrt((*noise)[v][v]);
  if (components.edges(components.analysis_) > components.edges(apart)) return std::nullopt;
  return components;
}

void Components::measure_cells(const std::vector<Slice>& slices, Team& team) {
  cells_ = {divide_up(slices[0].shape().rows, cell), divide_up(slices[0].shape().columns, cell)};
  means_ = ripples_ = Matrix(cells_.rows * cells_.columns, count_of(slices));
  team.run(cells_.rows, [&](Index y, int /*worker*/) {
    Matrix pixels(cell, cell * cells_.columns);
    for (Index volume = 0; volume < count_of(slices); ++volume) {
      slices[volume].read({cell * y, 0, cell, pixels.columns()}, pixels[0], pixels.stride());
      for (Index x = 0; x < cells_.columns; ++x) {
        std::array<float, cell> inner{};
        std::array<float, cell> all{};
        for (Index i = 0; i < cell; ++i) {
          inner[i] = pixels[1][cell * x + i] + pixels[2][cell * x + i];
          all[i] = inner[i] + (pixels[0][cell * x + i] + pixels[3][cell * x + i]);
        }
        const Index index = y * cells_.columns + x;
        const float mean = (all[0] + all[1] + (all[2] + all[3])) / (cell * cell);
        means_[index][volume] = mean;
        ripples_[index][volume] = (inner[1] + inner[2]) / 4 - mean;
      }
    }
  });
}

/// Of the ripples in the flatter half of the cells.
std::optional<Matrix> Components::noise_covariance() const {
  const Index volumes = means_.columns();
  std::vector<std::pair<float, Index>> by_slope;
  for (Index i = cells_.columns; i < means_.rows() - cells_.columns; ++i) {
    float slope = 0;
    float ripple = 0;
    for (Index v = 0; v < volumes; ++v) {
      slope += std::abs(means_[i + 1][v] - means_[i - 1][v]) +
               std::abs(means_[i + cells_.columns][v] - means_[i - cells_.columns][v]);
      ripple += std::abs(ripples_[i][v]);
    }
    if (ripple > 0 && slope >= 0) by_slope.emplace_back(slope, i);  // NaN is neither
  }
  constexpr Index cells_a_volume = 4;
  const Index half = count_of(by_slope) / 2;
  if (half < cells_a_volume * volumes) return std::nullopt;
  std::nth_element(by_slope.begin(), by_slope.begin() + half, by_slope.end());
  std::vector<Index> flat(half);
  for (Index i = 0; i < half; ++i) flat[i] = by_slope[i].second;
  std::sort(flat.begin(), flat.end());

  constexpr float rounding = 1e-11F;
  constexpr float least_own_share = 1e-3F;  // two volumes may be copies of each other
  Matrix noise = covariance(ripples_, flat);
  for (Index v = 0; v < volumes; ++v) {
    if (noise[v][v] < rounding || !std::isfinite(noise[v][v])) return std::nullopt;
    noise[v][v] *= 1 + least_own_share;
  }
  return noise;
}

void Components::diagonalise(const Matrix& noise) {
  const Index volumes = means_.columns();
  std::vector<Index> data;
  std::vector<double> sums(volumes);
  for (Index i = 0; i < means_.rows(); ++i) {
    if (std::isnan(std::accumulate(means_[i], means_[i] + volumes, 0.0F))) continue;
    data.push_back(i);
    for (Index v = 0; v < volumes; ++v) sums[v] += means_[i][v];
  }
  for (const double sum : sums) centre_.push_back(static_cast<float>(sum / count_of(data)));
  for (const Index i : data) {
    for (Index v = 0; v < volumes; ++v) means_[i][v] -= centre_[v];
  }

  // The anatomy can be a million times the noise, and would drown the rest in float rounding. So
  // the second round works on the components of the first.
  analysis_ = whitener(noise);
  std::vector<float> variances;
  for (int round = 0; round < 2; ++round) {
    const Matrix moments = covariance(means_ * analysis_.transposed(), data);
    BasicMatrix<double> exact(volumes, volumes);
    for (Index v = 0; v < volumes; ++v) std::copy_n(moments[v], volumes, exact[v]);
    const Eigensystem<double> axes = eigensystem(exact);
    Matrix turn(volumes, volumes);
    for (Index v = 0; v < volumes; ++v) std::copy_n(axes.vectors[v], volumes, turn[v]);
    analysis_ = turn * analysis_;
    variances.assign(axes.values.begin(), axes.values.end());
  }
  synthesis_ = noise * analysis_.transposed();

  // Pure noise spreads its variances this far about their middle (Marchenko and Pastur), with a
  // margin for a level that is uneven.
  const auto spread =
      static_cast<float>(std::pow(1 + 2.5 * std::sqrt(1.0 * volumes / count_of(data)), 2));
  const float highest_noise = spread * variances[volumes / 2];
  const auto above = std::count_if(variances.begin(), variances.end(),
                                   [&](float variance) { return variance > highest_noise; });
  leading_ = volumes < fewest_to_drop_any ? volumes : std::max<Index>(above, 1);
}

double Components::edges(const Matrix& analysis) const {
  constexpr float clear_step = 7;  // in sigmas of the ripples
  const Matrix parts = means_ * analysis.transposed();
  double count = 0;
  for (Index i = cells_.columns; i < parts.rows(); ++i) {
    float own = 0;
    for (Index k = 0; k < parts.columns(); ++k) {
      const float across = parts[i][k] - parts[i - 1][k];
      const float down = parts[i][k] - parts[i - cells_.columns][k];
      const float step = across * across + down * down;
      own += step / (step + clear_step * clear_step);
    }
    count += std::isnan(own) ? 0 : own;
  }
  return count;
}

void Components::project(const std::vector<Slice>& slices, Index first, Index zoom,
                         const std::vector<float*>& planes, Team& team) const {
  constexpr Index rows_a_task = 16;
  const Index rows = divide_up(slices[0].shape().rows, zoom);
  const Index columns = divide_up(slices[0].shape().columns, zoom);
  team.run(divide_up(rows, rows_a_task), [&](Index task, int /*worker*/) {
    Matrix pixels(count_of(slices), columns);
    Matrix made(count_of(planes), columns);
    Matrix pair(2, 2 * columns);
    for (Index y = task * rows_a_task; y < std::min((task + 1) * rows_a_task, rows); ++y) {
      for (Index v = 0; v < pixels.rows(); ++v) {
        float* row = pixels[v];
        if (zoom == 1) slices[v].read({y, 0, 1, columns}, row, 0);
        if (zoom == 2) read_halved(slices[v], y, 0, pair, row);
        for (Index x = 0; x < columns; ++x) row[x] -= centre_[v];
      }
      multiply_rows(made.rows(), rows_at(analysis_[first], analysis_.stride()), times(pixels),
                    made[0], made.stride());
      for (Index i = 0; i < made.rows(); ++i)
        std::copy_n(made[i], columns, planes[i] + y * columns);
    }
  });
}

}  // namespace fdsc::detail

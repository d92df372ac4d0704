#include "pipeline/leftovers.hpp"

#include "noise/level.hpp"
#include "support/statistics.hpp"

namespace fdsc::detail {
namespace {

/// Means are taken over 2, 4 and 8 pixels a side: the first show vessels, the last faint lesions.
constexpr int scales = 3;

/// Some components at one scale, plane after plane.
struct Planes {
  Index count;
  Shape shape;
  std::vector<float> values;

  Planes(Index planes, Shape size) : count(planes), shape(size), values(planes * area()) {}
  Index area() const { return shape.rows * shape.columns; }

  Planes halved(Team& team) const {
    Planes half(count, {divide_up(shape.rows, 2), divide_up(shape.columns, 2)});
    team.run(count, [&](Index k, int /*worker*/) {
      const float* start = &values[k * area()];
      const Slice plane(ConstView(start, shape));
      Matrix pair(2, 2 * half.shape.columns);
      for (Index y = 0; y < half.shape.rows; ++y) {
        read_halved(plane, y, 0, pair, &half.values[k * half.area() + y * half.shape.columns]);
      }
    });
    return half;
  }

  /// The mean square at each place, over the noise's variance. NaN at padding.
  std::vector<float> energies(const NoiseLevel& level, Index zoom) const {
    std::vector<float> sums(area());
    for (Index k = 0; k < count; ++k) {
      const float* plane = &values[k * area()];
      for (Index i = 0; i < area(); ++i) sums[i] += plane[i] * plane[i];
    }
    constexpr Index rows_alike = 4;  // the level changes slowly
    std::vector<float> sigmas(zoom * shape.columns);
    for (Index y = 0; y < shape.rows; ++y) {
      if (y % rows_alike == 0)
        level.sigmas({zoom * y, 0, 1, count_of(sigmas)}, 1, sigmas.data(), 0);
      for (Index x = 0; x < shape.columns; ++x) {
        sums[y * shape.columns + x] /=
            count * std::max(sigmas[zoom * x] * sigmas[zoom * x], 1e-12F);
      }
    }
    return sums;
  }
};

float median(const std::vector<float>& values) {
  constexpr Index enough = 4001;
  std::vector<float> sample;
  for (const Index i : spread_evenly(count_of(values), enough)) {
    if (values[i] > 0) sample.push_back(values[i]);
  }
  return sample.empty() ? 1 : quantile(std::move(sample), 0.5);
}

void raise_to(float value, const Region& region, Matrix& map) {
  const Region part = region.within(Shape(map.rows(), map.columns()));
  for (Index y = part.top; y < part.bottom(); ++y) {
    for (Index x = part.left; x < part.right(); ++x) map[y][x] = std::max(map[y][x], value);
  }
}

void mark_partial_padding(const std::vector<Slice>& slices, Matrix& map, Team& team) {
  team.run(map.rows(), [&](Index y, int /*worker*/) {
    Matrix pixels(2, 2 * map.columns());
    std::vector<Index> padded_in(pixels.columns());
    for (const Slice& slice : slices) {
      if (slice.read({2 * y, 0, 1, pixels.columns()}, pixels[0], 0)) continue;
      for (Index x = 0; x < pixels.columns(); ++x) padded_in[x] += std::isnan(pixels[0][x]) ? 1 : 0;
    }
    for (Index x = 0; x < pixels.columns(); ++x) {
      if (padded_in[x] % count_of(slices) != 0) map[y][x / 2] = 1;
    }
  });
}

}  // namespace

Matrix find_leftovers(const Components& components, const std::vector<Slice>& slices, Team& team) {
  const Shape shape = slices[0].shape();
  Matrix sure(divide_up(shape.rows, 2), divide_up(shape.columns, 2));
  mark_partial_padding(slices, sure, team);
  const Index dropped = count_of(slices) - components.leading();
  if (dropped == 0) return sure;

  Planes last(1, shape);
  components.project(slices, count_of(slices) - 1, 1, {last.values.data()}, team);
  const Slice quiet(ConstView(last.values.data(), shape));
  const NoiseLevel level = read_levels({&quiet}, {}, team)[0];
  Planes planes(dropped, {sure.rows(), sure.columns()});
  std::vector<float*> starts(dropped);
  for (Index k = 0; k < dropped; ++k) starts[k] = &planes.values[k * planes.area()];
  components.project(slices, components.leading(), 2, starts, team);

  // Noise passes this about once in 100,000 places, with its level known to a tenth.
  const float limit = 1.2F + 7 * std::sqrt(2.0F / dropped) + 8.0F / dropped;
  // Most places show what noise gives, unless all have moved. Its texture sets a bound on that.
  const float low_band = low_band_share(level.typical_texture());
  const std::array<float, scales> most{1, 9 * low_band, 2.5F * low_band};
  for (int scale = 0; scale < scales; ++scale) {
    if (scale > 0) planes = planes.halved(team);
    const Index side = Index{1} << scale;
    const std::vector<float> energies = planes.energies(level, 2 * side);
    const float usual = std::min(median(energies), most[scale]);
    for (Index i = 0; i < planes.area(); ++i) {
      const float excess = std::min(4 * (energies[i] / (usual * limit) - 1), 1.0F);
      if (!(excess > 0)) continue;  // NaN too
      const Region place{i / planes.shape.columns * side, i % planes.shape.columns * side, side,
                         side};
      raise_to(excess, place.grown(1), sure);
      raise_to(excess / 2, place.grown(2), sure);
    }
  }
  return sure;
}

}  // namespace fdsc::detail

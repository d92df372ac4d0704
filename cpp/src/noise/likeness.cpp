#include "noise/likeness.hpp"

#include <cmath>

#include "support/statistics.hpp"

namespace fdsc::detail {

double sigma_to_tell_apart(const Slice& slice, const Slice& other) {
  constexpr Index most_rows = 24;
  constexpr Index gap = 4;               // cells of 2x2 pixels, across which a step is taken
  constexpr double least_structure = 2;  // in variances; noise alone gives under 1.5
  constexpr double least_correlation = 0.3;
  const Index columns = slice.shape().columns / 2;
  const double scale = std::min(slice.units().scale, other.units().scale);
  const double own_factor = scale / slice.units().scale;
  const double their_factor = scale / other.units().scale;
  Matrix pair(2, 2 * columns);
  Matrix cells(2, columns);
  double energy = 0;
  double shared = 0;
  Index count = 0;
  for (const Index y : spread_evenly(columns > gap ? slice.shape().rows / 2 : 0, most_rows)) {
    read_halved(slice, y, 0, pair, cells[0]);
    read_halved(other, y, 0, pair, cells[1]);
    for (Index x = gap; x < columns; ++x) {
      const double own = own_factor * (cells[0][x] - cells[0][x - gap]);
      const double theirs = their_factor * (cells[1][x] - cells[1][x - gap]);
      if (std::isnan(own + theirs)) continue;
      energy += (own * own + theirs * theirs) / 2;
      shared += own * theirs;
      ++count;
    }
  }
  if (shared >= least_correlation * energy) return 0;
  return std::sqrt(energy / (least_structure * count)) / scale;
}

}  // namespace fdsc::detail

// A value for each block of a slice, and the filters over such values.
#pragma once

#include <array>
#include <vector>

#include "support/matrix.hpp"
#include "support/statistics.hpp"
#include "support/team.hpp"

namespace fdsc::detail {

/// Row after row. Each value is written before it is read.
template <class T>
using BlockValues = std::vector<T, Untouched<T>>;

/// Three values and their weight, all multiplied by the weight.
using Weighted = std::array<float, 4>;

class Grid {
 public:
  Grid() = default;
  explicit Grid(Shape slice)
      : rows_(divide_up(slice.rows, kernels::block_size)),
        columns_(divide_up(slice.columns, kernels::block_size)) {}

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  Index count() const { return rows_ * columns_; }

  /// Enough blocks for a statistic of the slice, evenly spread.
  std::vector<Index> sample() const {
    constexpr Index enough = 32768;
    return spread_evenly(count(), enough);
  }

  /// How many tasks a pass over the grid is worth.
  Index tasks() const {
    constexpr Index blocks_a_task = 4096;
    return divide_up(count(), blocks_a_task);
  }

  template <class Visit>
  void each(Team& team, Visit visit) const {
    in_parts(count(), team, [&](Index begin, Index end) {
      const Visit own = visit;  // a copy, which the stores cannot alias
      for (Index block = begin; block < end; ++block) own(block);
    });
  }

  template <class Function>
  auto map(Team& team, Function value_of) const {
    BlockValues<decltype(value_of(0))> values(count());
    each(team, [value_of, out = values.data()](Index block) { out[block] = value_of(block); });
    return values;
  }

  /// The least of the values within `radius` blocks of each.
  BlockValues<float> least_near(const BlockValues<float>& values, Index radius, Team& team) const;

  /// Blurs with a two-sided exponential. Its long tails carry values across untrusted regions.
  void spread(BlockValues<Weighted>& values, float decay, Team& team) const;

 private:
  void in_parts(Index length, Team& team, const std::function<void(Index, Index)>& visit) const;

  Index rows_ = 0;
  Index columns_ = 0;
};

}  // namespace fdsc::detail

#include "noise/grid.hpp"

#include <limits>

namespace fdsc::detail {

void Grid::in_parts(Index length, Team& team,
                    const std::function<void(Index, Index)>& visit) const {
  constexpr Index shortest = 8;
  const Index parts = std::min(tasks(), divide_up(length, shortest));
  team.run(parts, [&](Index part, int /*worker*/) {
    visit(part * length / parts, (part + 1) * length / parts);
  });
}

BlockValues<float> Grid::least_near(const BlockValues<float>& values, Index radius,
                                    Team& team) const {
  BlockValues<float> least(count());
  in_parts(rows_, team, [&](Index begin, Index end) {
    std::vector<float> framed(columns_ + 2 * radius, std::numeric_limits<float>::max());
    const auto lower = [&](float* line, const float* other) {
      for (Index x = 0; x < columns_; ++x) line[x] = std::min(line[x], other[x]);
    };
    for (Index y = begin; y < end; ++y) {
      std::copy_n(&values[y * columns_], columns_, &framed[radius]);
      for (Index near = std::max<Index>(y - radius, 0); near < std::min(y + radius + 1, rows_);
           ++near) {
        lower(&framed[radius], &values[near * columns_]);
      }
      std::copy_n(framed.data(), columns_, &least[y * columns_]);
      for (Index shift = 1; shift <= 2 * radius; ++shift) {
        lower(&least[y * columns_], &framed[shift]);
      }
    }
  });
  return least;
}

void Grid::spread(BlockValues<Weighted>& values, float decay, Team& team) const {
  // There and back along some lines. Each step runs over all of them, as they do not wait for one
  // another.
  const auto sweep = [=](Weighted* first, Index lines, Index line_step, Index length, Index step) {
    const auto follow = [=](Weighted* to, const Weighted* from) {
      for (Index at = 0; at < lines * line_step; at += line_step) {
        Weighted value = to[at];
        for (int i = 0; i < 4; ++i) value[i] += decay * (from[at][i] - value[i]);
        to[at] = value;
      }
    };
    for (Index i = 1; i < length; ++i) follow(first + i * step, first + (i - 1) * step);
    for (Index i = length - 2; i >= 0; --i) follow(first + i * step, first + (i + 1) * step);
  };
  in_parts(rows_, team, [&](Index begin, Index end) {
    constexpr Index together = 8;  // more rows would evict each other from the cache
    for (Index y = begin; y < end; y += together) {
      sweep(&values[y * columns_], std::min(together, end - y), columns_, columns_, 1);
    }
  });
  in_parts(columns_, team,
           [&](Index begin, Index end) { sweep(&values[begin], end - begin, 1, rows_, columns_); });
}

}  // namespace fdsc::detail

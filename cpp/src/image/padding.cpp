#include "image/padding.hpp"

#include <cmath>
#include <cstring>

namespace fdsc::detail {
namespace {

/// Pixels further from the data hardly weigh in any patch that touches it.
constexpr Index reach = 12;

/// Calls `visit` with each index below `count` at which two rows of flags, 0 or 1, differ. It
/// reads whole words.
template <class Visit>
void each_difference(const std::uint8_t* a, const std::uint8_t* b, Index count, Visit visit) {
  constexpr Index word = sizeof(std::uint64_t);
  for (Index first = 0; first < count; first += word) {
    std::uint64_t ours = 0;
    std::uint64_t theirs = 0;
    std::memcpy(&ours, a + first, word);
    std::memcpy(&theirs, b + first, word);
    for (std::uint64_t differing = ours ^ theirs; differing != 0; differing &= differing - 1) {
      const Index i = first + __builtin_ctzll(differing) / 8;
      if (i < count) visit(i);
    }
  }
}

}  // namespace

void PaddingFill::operator()(float* plane, Index stride, Index rows, Index columns) {
  plane_ = plane;
  stride_ = stride;
  rows_ = rows;
  columns_ = columns;
  const Index size = rows * stride;
  std::uint8_t* padding = room(was_padding_, size + kernels::width);
  std::uint8_t* unknown = room(still_unknown_, size + kernels::width);
  std::uint8_t* nearness = room(nearness_, size);
  for (Index i = 0; i < size; ++i) {
    const bool missing = std::isnan(plane[i]);
    padding[i] = missing ? 1 : 0;
    plane[i] = missing ? 0 : plane[i];
  }
  std::fill_n(nearness, size, 0);
  extend(padding);
  // Pixels diagonally off a corner of the data share no row or column with it.
  for (Index i = 0; i < size; ++i) unknown[i] = nearness[i] == 0 ? padding[i] : 0;
  extend(unknown);
}

void PaddingFill::extend(const std::uint8_t* unknown) {
  // An edge lies between `first` and `first + step`, at `place` in a line of `length`.
  const auto cross = [&](Index first, Index step, Index place, Index length) {
    if (unknown[first] == 0) {
      reflect(unknown, first, step, length - 1 - place, place);
    } else {
      reflect(unknown, first + step, -step, place + 1, length - 2 - place);
    }
  };
  for (Index y = 0; y < rows_; ++y) {
    const std::uint8_t* row = unknown + y * stride_;
    each_difference(row, row + 1, columns_ - 1,
                    [&](Index x) { cross(y * stride_ + x, 1, x, columns_); });
    if (y + 1 == rows_) break;
    each_difference(row, row + stride_, columns_,
                    [&](Index x) { cross(y * stride_ + x, stride_, y, rows_); });
  }
}

void PaddingFill::reflect(const std::uint8_t* unknown, Index edge, Index step, Index ahead,
                          Index behind) {
  float* plane = plane_;
  std::uint8_t* nearness = nearness_.data();
  Index source = edge;
  for (Index distance = 1; distance <= std::min(reach, ahead); ++distance) {
    const Index target = edge + distance * step;
    if (unknown[target] == 0) return;
    const auto near = static_cast<std::uint8_t>(reach + 1 - distance);
    if (near > nearness[target]) {
      nearness[target] = near;
      plane[target] = plane[source];
    }
    if (distance <= behind && unknown[source - step] == 0) source -= step;
  }
}

}  // namespace fdsc::detail

#pragma once

#include <algorithm>

#include "support/matrix.hpp"

namespace fdsc::detail {

/// A rectangle of a slice. It may reach past the borders, where the slice is mirrored.
struct Region {
  Index top = 0;
  Index left = 0;
  Index rows = 0;
  Index columns = 0;

  Index bottom() const { return top + rows; }
  Index right() const { return left + columns; }
  Region grown(Index by) const { return {top - by, left - by, rows + 2 * by, columns + 2 * by}; }
};

/// The units of work. They depend on the shape alone, so results cannot depend on the threads.
class Tiles {
 public:
  /// Larger tiles repeat fewer patches at their edges; these still fit a core's cache.
  static constexpr Index largest_side = 128;

  explicit Tiles(Shape shape)
      : shape_(shape),
        height_(side(shape.rows, shape.columns <= largest_side ? 2 : 1)),
        width_(side(shape.columns, 1)) {}

  Index count() const { return divide_up(shape_.rows, height_) * across(); }

  Region operator[](Index tile) const {
    const Index top = tile / across() * height_;
    const Index left = tile % across() * width_;
    return {top, left, std::min(height_, shape_.rows - top),
            std::min(width_, shape_.columns - left)};
  }

 private:
  /// Equal parts in whole vectors. A small slice is still cut in two, for a second core.
  static Index side(Index length, Index fewest_parts) {
    return padded(divide_up(length, std::max(fewest_parts, divide_up(length, largest_side))));
  }

  Index across() const { return divide_up(shape_.columns, width_); }

  Shape shape_;
  Index height_;
  Index width_;
};

}  // namespace fdsc::detail

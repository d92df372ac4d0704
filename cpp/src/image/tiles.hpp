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

  Region within(const Region& other) const {
    const Index y = std::max(top, other.top);
    const Index x = std::max(left, other.left);
    return {y, x, std::min(bottom(), other.bottom()) - y, std::min(right(), other.right()) - x};
  }
  Region within(Shape shape) const { return within({0, 0, shape.rows, shape.columns}); }

  /// The cells of 2x2 pixels that it touches, and back. It must not start before the slice.
  Region halved() const {
    return {top / 2, left / 2, divide_up(bottom(), 2) - top / 2, divide_up(right(), 2) - left / 2};
  }
  Region doubled() const { return {2 * top, 2 * left, 2 * rows, 2 * columns}; }
};

/// A slice, cut into equal parts of whole vectors.
class Tiles {
 public:
  /// For work on patches. Larger tiles repeat fewer at their edges; these still fit a core's cache.
  static constexpr Index usual_side = 128;

  /// A small slice is still cut in two, for a second core.
  explicit Tiles(Shape shape)
      : shape_(shape),
        height_(side(shape.rows, usual_side, shape.columns <= usual_side ? 2 : 1)),
        width_(side(shape.columns, usual_side)) {}

  Tiles(Shape shape, Shape largest)
      : shape_(shape),
        height_(side(shape.rows, largest.rows)),
        width_(side(shape.columns, largest.columns)) {}

  Index count() const { return divide_up(shape_.rows, height_) * across(); }

  Region operator[](Index tile) const {
    const Index top = tile / across() * height_;
    const Index left = tile % across() * width_;
    return {top, left, std::min(height_, shape_.rows - top),
            std::min(width_, shape_.columns - left)};
  }

  /// Calls `visit` with each tile that a region of the slice touches.
  template <class Visit>
  void each_in(const Region& region, Visit visit) const {
    for (Index y = region.top / height_; y * height_ < region.bottom(); ++y) {
      for (Index x = region.left / width_; x * width_ < region.right(); ++x) {
        visit((*this)[y * across() + x]);
      }
    }
  }

 private:
  static Index side(Index length, Index largest, Index fewest_parts = 1) {
    return padded(divide_up(length, std::max(fewest_parts, divide_up(length, largest))));
  }

  Index across() const { return divide_up(shape_.columns, width_); }

  Shape shape_;
  Index height_;
  Index width_;
};

}  // namespace fdsc::detail

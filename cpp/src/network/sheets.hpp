#pragma once

#include <cstdint>

#include "image/tiles.hpp"

namespace fdsc::detail {

/// What a layer reads or writes: 8-bit codes for a region of cells, in sheets of 16 channels.
/// Positions are those of the whole image at the layer's scale.
class Sheets {
 public:
  void lay_out(const Region& region, Index channels) {
    constexpr Index overrun = 2 * kernels::cells_at_once + 1;  // odd, so rows miss in the cache
    region_ = region;
    count_ = channels / kernels::sheet_channels;
    row_ = (region.columns + overrun) * kernels::sheet_channels;
    room(codes_, count_ * sheet_step());
  }

  const Region& region() const { return region_; }
  Index count() const { return count_; }
  Index row_step() const { return row_; }
  Index sheet_step() const { return region_.rows * row_; }

  std::uint8_t* at(Index sheet, Index y, Index x) { return &codes_[offset(sheet, y, x)]; }
  const std::uint8_t* at(Index sheet, Index y, Index x) const {
    return &codes_[offset(sheet, y, x)];
  }

  /// Sets the cells that lie outside an image of this shape.
  void frame(Shape image, std::uint8_t code) {
    const Region inside = region_.within(image);
    const auto fill = [&](Index y, Index begin, Index end) {
      for (Index sheet = 0; sheet < count_ && begin < end; ++sheet) {
        std::fill(at(sheet, y, begin), at(sheet, y, end), code);
      }
    };
    for (Index y = region_.top; y < region_.bottom(); ++y) {
      const bool crosses = y >= inside.top && y < inside.bottom();
      fill(y, region_.left, crosses ? inside.left : inside.right());
      fill(y, inside.right(), region_.right());
    }
  }

 private:
  Index offset(Index sheet, Index y, Index x) const {
    return sheet * sheet_step() + (y - region_.top) * row_ +
           (x - region_.left) * kernels::sheet_channels;
  }

  Region region_;
  Index count_ = 0;
  Index row_ = 0;
  Buffer<std::uint8_t> codes_;
};

}  // namespace fdsc::detail

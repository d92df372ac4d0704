#pragma once

#include "image/padding.hpp"
#include "image/slice.hpp"

namespace fdsc::detail {

/// The bands of one region. Positions are the slice's.
class Bands {
 public:
  /// Into the low, mid and high band (equations 6 to 8).
  void split(const Slice& slice, const Region& region);
  /// Into the finest band, the high band, and a detail band that reaches lower than the paper's.
  void split_for_networks(const Slice& slice, const Region& region);

  /// Whether there was no padding, in the region or in its halo.
  bool is_whole() const { return whole_; }

  const Region& region() const { return region_; }
  const kernels::BandPlanes& planes() const { return planes_; }
  Index stride() const { return planes_.stride; }
  Index offset(Index y, Index x) const { return (y - region_.top) * stride() + x - region_.left; }

  const float* image(Index y, Index x) const { return planes_.image + offset(y, x) + halo(); }
  const float* low(Index y, Index x) const { return planes_.low + offset(y, x); }
  const float* mid(Index y, Index x) const { return planes_.mid + offset(y, x); }
  const float* high(Index y, Index x) const { return planes_.high + offset(y, x); }
  const float* finest(Index y, Index x) const { return planes_.finest + offset(y, x); }
  /// All but the low band.
  const float* detail(Index y, Index x) const { return planes_.detail + offset(y, x); }

  Index count_padding(const Region& part) const;
  /// The first column, and the one past the last, in which any of these rows has data.
  std::pair<Index, Index> data_columns(Index top, Index rows) const;

  /// Sets those of `count` values, for the pixels from (y, x) on, that lie on padding.
  void mark_padding(Index y, Index x, Index count, float mark, float* values) const;

 private:
  void read(const Slice& slice, const Region& region, Index halo);
  Index halo() const { return halo_ * (stride() + 1); }
  const std::uint8_t* padding(Index y, Index x) const {
    return fill_.was_padding() + offset(y, x) + halo();
  }

  Region region_;
  Index halo_ = 0;
  kernels::BandPlanes planes_{};
  bool whole_ = true;
  Buffer<float> storage_;
  PaddingFill fill_;
};

}  // namespace fdsc::detail

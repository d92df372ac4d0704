#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "image/tiles.hpp"

namespace fdsc::detail {

/// One slice as the steps read it: floats, mirrored at the borders, with NaN at padding.
class Slice {
 public:
  Slice() = default;

  /// The samples in their own units; only non-finite ones are padding.
  explicit Slice(const ConstView& pixels) : pixels_(pixels) {}

  /// Slice `index` with its padding found, centred and scaled to about 1. Float arithmetic then
  /// serves any units.
  Slice(const Image& image, Index index);

  Shape shape() const { return pixels_.shape; }
  const kernels::Units& units() const { return units_; }

  /// The same pixels and padding in other units.
  Slice in_units(const kernels::Units& units) const;
  /// Scaled to a spread of exactly 1, not by a power of two. The floats are then the same whatever
  /// the image's units, as far as its own samples are exact.
  Slice in_exact_units() const;

  /// Returns whether the region is free of padding.
  bool read(const Region& region, float* out, Index stride) const;

  /// Whether any of a region within the slice is not padding.
  bool has_data(const Region& region) const;

  /// Writes a region to `output` as it is.
  void copy(const Region& region, const View& output) const;

  /// Writes part of a row, plus a change in working units, to `output`.
  void write_changed(Index y, Index x, Index count, const float* change, const View& output) const;

 private:
  struct Span {
    Index begin;
    Index end;
  };

  void find_data_spans(double value);
  std::vector<double> sample_values() const;
  void choose_units(std::vector<double> values);
  bool is_data(Index y, Index x) const;
  bool read_inside(Index y, Index x, Index count, float* out) const;

  ConstView pixels_;
  ConstView mask_;
  std::vector<Span> data_spans_;  // for each row; empty without undeclared padding
  std::optional<double> fill_value_;
  double spread_ = 0;
  kernels::Units units_{0, 1, std::numeric_limits<float>::max()};
};

/// One row of the means of 2x2 pixels, from cell (y, x) on; padding in any of them makes padding.
/// `pair` is scratch for the two rows of pixels, and sets the length.
void read_halved(const Slice& slice, Index y, Index x, Matrix& pair, float* out);

}  // namespace fdsc::detail

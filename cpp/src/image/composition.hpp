#pragma once

#include <vector>

#include "image/tiles.hpp"

namespace fdsc::detail {

/// Where a coder takes its patches, and how their pixels weigh.
struct PatchLayout {
  Index side = 0;
  Index step = 1;
  /// Whether patches also reach past the borders, so that every pixel is covered alike.
  bool overhang = false;
  /// A pixel at u, from -1 to 1 across the patch, weighs exp(-taper * u^2).
  float taper = 0;
};

/// Sums the patch estimates that cover one tile (equation 13).
class Composition {
 public:
  /// Finds the patches that cover the tile.
  void begin(const PatchLayout& layout, Shape shape, const Region& tile);

  const std::vector<Index>& tops() const { return down_.origins; }
  const std::vector<Index>& lefts() const { return across_.origins; }
  /// What those patches span.
  const Region& region() const { return region_; }

  /// Clears the sums. `noisy` is a plane over region(), and lends them its stride.
  void clear(const float* noisy, Index stride);

  /// Adds scale * estimate + pass * the noisy patch. Reads a vector past the estimate's end.
  void add(Index top, Index left, const float* estimate, float scale = 1, float pass = 0) {
    add_patch_(sum_, (top - region_.top) * sum_.stride + left - region_.left, estimate, scale,
               pass);
  }

  void add_unchanged(Index top, Index left) { add(top, left, window_.data(), 0, 1); }

  /// For row y of the tile: the noisy value less the composed one.
  void removed(Index y, float eta, float* out) const;

 private:
  struct Axis {
    std::vector<Index> origins;
    std::vector<float> weights;  // summed over the patches, from the first origin on

    void lay_out(const PatchLayout& layout, const float* window, Index length, Index begin,
                 Index end);
  };

  Region tile_;
  Region region_;
  Axis down_;
  Axis across_;
  Buffer<float> window_;
  Buffer<float> sums_;
  kernels::PatchSum sum_{};
  decltype(kernels::Table::add_patch) add_patch_ = kernels::active().add_patch;
};

}  // namespace fdsc::detail

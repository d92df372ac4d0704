// What each 8x8 block of a slice shows by itself, and which blocks could be noise.
#pragma once

#include "image/bands.hpp"
#include "noise/grid.hpp"

namespace fdsc::detail {

struct Candidates {
  /// 1 for each block that could be noise, and 0 for padding, constants and clean edges.
  BlockValues<float> weights;
  /// Of the blocks that are not constant.
  float share = 0;
};

struct Blocks {
  struct Traits {
    bool data;     // mostly not padding
    bool varying;  // data, and not constant
    bool edge;
    bool noise_like;
    bool partly_flat;
    float high_magnitude;
    float lowest;
    float highest;
  };

  Blocks() = default;
  explicit Blocks(Shape slice);

  /// The region to split for add_tile().
  static Region reads(const Region& tile);
  /// Threads may add different tiles at once.
  void add_tile(const Bands& bands, const Region& tile);

  /// The least of `energies` within `radius` blocks, padding aside.
  BlockValues<float> quietest_near(const BlockValues<float>& energies, Index radius,
                                   Team& team) const;
  Candidates find_candidates(Team& team) const;
  /// A bound on the noise's energy in the high band, from the quietest blocks that are not clipped.
  float highest_noise() const;

  Grid grid;
  bool is_line = false;  // its blocks hold too few values to tell an edge from noise
  BlockValues<Traits> traits;
  BlockValues<float> low;
  BlockValues<float> mid_energy;
  BlockValues<float> high_energy;
  /// As in Streaks.
  BlockValues<float> streak_cos;
  BlockValues<float> streak_sin;
};

}  // namespace fdsc::detail

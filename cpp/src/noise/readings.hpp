// What the level network reads in each block of a slice.
#pragma once

#include <vector>

#include "image/slice.hpp"
#include "noise/texture.hpp"
#include "support/team.hpp"

namespace fdsc::detail {

/// Evenly spaced blocks that cover one axis of a slice.
struct BlockAxis {
  Index count = 1;
  float first = 0;  // where the first begins
  float pitch = kernels::level_block;

  BlockAxis() = default;
  BlockAxis(Index length, Index longest_pitch);

  Index begin(Index block) const { return std::lround(first + block * pitch); }
  /// Where a pixel lies among the blocks' centres, from 0 to count - 1.
  float place(float pixel) const {
    constexpr float centre = (kernels::level_block - 1) / 2.0F;
    return std::clamp<float>((pixel - centre - first) / pitch, 0, count - 1);
  }
};

struct Reading {
  /// False where there is nothing to read, as in padding or a constant.
  bool varies = false;
  /// Whether it shows any noise beside its structure.
  bool noisy = false;
  /// Whether noise is much of its finest detail.
  bool flat = false;
  float mean = 0;
  float log_sigma = 0;  // all logarithms are to base 2
  float doubt = 0;      // the likely error of log_sigma
  Texture texture{};
};

struct Readings {
  BlockAxis down;
  BlockAxis across;
  std::vector<Reading> blocks;  // row after row
};

/// For slices of one shape, in their working units. `share` is their part of the call's progress.
std::vector<Readings> read_blocks(const std::vector<const Slice*>& slices, Team& team,
                                  double share);

}  // namespace fdsc::detail

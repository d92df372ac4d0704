// The network that estimates the noise itself, pixel by pixel.
#pragma once

#include "fdsc/denoiser.hpp"
#include "image/bands.hpp"
#include "network/chain.hpp"
#include "noise/level.hpp"

namespace fdsc::detail {

/// A slice with the two before it and the two after it, all in its units. Null where there is none.
struct Stack {
  static constexpr Index reach = 2;
  const Slice* middle;
  std::array<const Slice*, 2 * reach> neighbours{};
};

/// One thread's remover.
class Remover {
 public:
  /// The noise in a region of the middle slice, which is told to be `overstatement` times its
  /// level. A pixel's value does not depend on the region. The view lasts until the next call.
  ConstView noise(Preset preset, const Stack& stack, const NoiseLevel& level, float overstatement,
                  const Region& region);

 private:
  std::optional<kernels::NeighbourPlanes> compare_slices(const Stack& stack, const Region& part);
  void encode(const Stack& stack, const NoiseLevel& level, const Region& patch, const Region& part);
  Index offset(Index y, Index x) const { return (y - input_.top) * stride_ + x - input_.left; }

  ChainMemory memory_;
  Bands bands_;
  Region input_;  // in pixels
  Index stride_ = 0;
  Buffer<float> sigmas_;  // this and the noise lie over the input
  Buffer<float> noise_;
  Buffer<float> neighbours_;
  Buffer<std::uint32_t> textures_;
};

}  // namespace fdsc::detail

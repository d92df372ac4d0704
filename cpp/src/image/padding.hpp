#pragma once

#include <cstdint>

#include "support/matrix.hpp"

namespace fdsc::detail {

/// Replaces padding with the mirror image of the nearest data. Filters and patches at the rim then
/// meet the same values and the same noise as inside, so there is no halo.
class PaddingFill {
 public:
  /// Fills the NaNs of a plane.
  void operator()(float* plane, Index stride, Index rows, Index columns);

  /// Of the last plane, with its stride: not 0 where there was padding.
  const std::uint8_t* was_padding() const { return was_padding_.data(); }

 private:
  void extend(const std::uint8_t* unknown);
  void reflect(const std::uint8_t* unknown, Index edge, Index step, Index ahead, Index behind);

  float* plane_ = nullptr;
  Index stride_ = 0;
  Index rows_ = 0;
  Index columns_ = 0;
  Buffer<std::uint8_t> was_padding_;
  Buffer<std::uint8_t> still_unknown_;
  Buffer<std::uint8_t> nearness_;  // of the data that filled a pixel; 0 if none did
};

}  // namespace fdsc::detail

#pragma once

#include "pipeline/driver.hpp"

namespace fdsc::detail {

/// Denoises volumes of one place together, from slice `first` on. `alone` denoises one by itself,
/// with the learned coder. The outputs do not overlap the volumes.
void denoise_jointly(const Driver& alone, const std::vector<Image>& volumes, Index first,
                     const std::vector<View>& outputs, Team& team);

}  // namespace fdsc::detail

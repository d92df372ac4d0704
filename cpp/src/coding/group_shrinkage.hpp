#pragma once

#include "coding/coder.hpp"
#include "coding/group_filters.hpp"

namespace fdsc::detail {

struct NoisyPatch {
  std::int32_t top;
  std::int32_t left;
  float sigma;
};

/// Each patch of the workspace's bands picks its likeliest group and amplitude, and its
/// coefficients in that group shrink by signal / (signal + noise). The estimates go into the
/// composition.
///
/// A patch is flat, and spared the search, while its leading coordinates hold at most `flat_margin`
/// standard deviations more energy than noise would.
void shrink_patches(const std::vector<NoisyPatch>& patches, const GroupFilters& filters, Index side,
                    float flat_margin, const Tile& tile);

}  // namespace fdsc::detail

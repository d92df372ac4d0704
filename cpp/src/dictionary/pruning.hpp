#pragma once

#include <vector>

#include "support/team.hpp"

namespace fdsc::detail {

/// The first `most` rows that the in-order greedy rule keeps (equation 10).
std::vector<Index> prune_rows(const ConstView& vectors, double similarity, Index most, Team& team,
                              double share);

}  // namespace fdsc::detail

#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "support/matrix.hpp"

namespace fdsc::detail {

constexpr double pi = 3.14159265358979323846;

/// Of values that are not empty.
template <class T>
T quantile(std::vector<T> values, double share) {
  const auto at = values.begin() + static_cast<Index>(share * (values.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

/// At most `limit` of the indices below `count`, each in the middle of an equal share.
inline std::vector<Index> spread_evenly(Index count, Index limit) {
  std::vector<Index> indices(std::clamp<Index>(count, 0, limit));
  for (Index i = 0; i < count_of(indices); ++i) {
    indices[i] = (2 * i + 1) * count / (2 * count_of(indices));
  }
  return indices;
}

}  // namespace fdsc::detail

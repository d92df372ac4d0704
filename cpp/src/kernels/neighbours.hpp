// The distance tests of the pruning index.
#pragma once

#include "kernels/simd.hpp"

namespace fdsc::kernels::FDSC_LEVEL {

inline unsigned near_boxes(const float* boxes, const NearQuery& query) {
  unsigned near = 0;
  for (Index box = 0; box < width; box += lanes) {
    Floats distance{};
    FDSC_UNROLL
    for (Index d = 0; d < box_dimensions; ++d) {
      const Floats below = load(boxes + d * width + box) - query.point[d];
      const Floats above = query.point[d] - load(boxes + (box_dimensions + d) * width + box);
      const Floats gap = larger(larger(below, above), Floats{});
      distance += gap * gap;
    }
    near |= at_least(splat(query.radius_squared), distance) << box;
  }
  return near;
}

inline bool any_near(const float* blocks, const std::int32_t* ids, Index count,
                     const NearQuery& query) {
  const Floats radius_squared = splat(query.radius_squared);
  for (Index first = 0; first < count; first += lanes) {
    const float* points = blocks + first / width * width * index_dimensions + first % width;
    const auto distance_from = [&](Index dimension) {
      Floats distance{};
      FDSC_UNROLL
      for (Index d = dimension; d < dimension + index_dimensions / 2; ++d) {
        const Floats gap = load(points + d * width) - query.point[d];
        distance += gap * gap;
      }
      return distance;
    };
    const Floats leading = distance_from(0);
    if (at_least(radius_squared, leading) == 0) continue;
    unsigned near = at_least(radius_squared, leading + distance_from(index_dimensions / 2));
    for (; near != 0; near &= near - 1) {
      const Index point = first + __builtin_ctz(near);
      if (point < count && query.confirm(query.context, ids[point])) return true;
    }
  }
  return false;
}

}  // namespace fdsc::kernels::FDSC_LEVEL

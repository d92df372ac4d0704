#include "dictionary/point_index.hpp"

#include <numeric>

namespace fdsc::detail {
namespace {

using kernels::box_dimensions;
using kernels::index_dimensions;
using kernels::width;

constexpr Index node_floats = 2 * box_dimensions * width;
/// An empty box lies this far from every unit vector.
constexpr float nowhere = 1e3F;

/// Halves the points at the median of their widest coordinate.
void split(const Matrix& points, std::int32_t* ids, Index count, Index half) {
  constexpr Index sample = 64;
  std::array<float, box_dimensions> sums{};
  std::array<float, box_dimensions> spreads{};
  for (Index i = 0; i < sample; ++i) {
    const float* point = points[ids[i * count / sample]];
    for (Index d = 0; d < box_dimensions; ++d) {
      sums[d] += point[d];
      spreads[d] += point[d] * point[d];
    }
  }
  for (Index d = 0; d < box_dimensions; ++d) spreads[d] -= sums[d] * sums[d] / sample;
  const Index widest = std::max_element(spreads.begin(), spreads.end()) - spreads.begin();
  std::vector<std::pair<float, std::int32_t>> keyed(count);
  for (Index i = 0; i < count; ++i) keyed[i] = {points[ids[i]][widest], ids[i]};
  std::nth_element(keyed.begin(), keyed.begin() + half, keyed.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  for (Index i = 0; i < count; ++i) ids[i] = keyed[i].second;
}

}  // namespace

void PointList::add(const float* point, std::int32_t id) {
  const Index lane = size() % width;
  if (lane == 0) blocks_.resize(blocks_.size() + index_dimensions * width, nowhere);
  float* block = blocks_.data() + (size() - lane) * index_dimensions;
  for (Index d = 0; d < index_dimensions; ++d) block[d * width + lane] = point[d];
  ids_.push_back(id);
}

PointIndex::PointIndex(const Matrix& points, Team& team)
    : points_(points), leaf_of_(points.rows()) {
  // Smaller leaves are skipped more often, and cost more to reach.
  constexpr Index leaf_points = 128;
  const Index count = points.rows();
  std::vector<std::int32_t> ids(count);
  std::iota(ids.begin(), ids.end(), 0);
  Index parts = 1;
  for (; parts * leaf_points < count; parts *= 2) {
    team.run(parts, [&](Index part, int /*worker*/) {
      const auto boundary = [&](Index halves) { return (2 * part + halves) * count / (2 * parts); };
      split(points, &ids[boundary(0)], boundary(2) - boundary(0), boundary(1) - boundary(0));
    });
  }
  leaves_.resize(parts);
  for (Index leaf = 0; leaf < parts; ++leaf) {
    for (Index i = leaf * count / parts; i < (leaf + 1) * count / parts; ++i) {
      leaf_of_[ids[i]] = static_cast<std::int32_t>(leaf);
    }
  }
  do {
    parts = divide_up(parts, width);
    Buffer<float>& boxes = boxes_.emplace_back(parts * node_floats);
    for (Index i = 0; i < count_of(boxes); ++i) {
      boxes[i] = i % node_floats < node_floats / 2 ? nowhere : -nowhere;
    }
  } while (parts > 1);
}

void PointIndex::insert(std::int32_t id) {
  const float* point = points_[id];
  Index node = leaf_of_[id];
  leaves_[node].add(point, id);
  for (Buffer<float>& boxes : boxes_) {
    float* low = &boxes[node / width * node_floats + node % width];
    float* high = low + node_floats / 2;
    for (Index d = 0; d < box_dimensions; ++d) {
      low[d * width] = std::min(low[d * width], point[d]);
      high[d * width] = std::max(high[d * width], point[d]);
    }
    node /= width;
  }
}

bool PointIndex::any_near(const kernels::NearQuery& query, Index level, Index node) const {
  unsigned near = near_boxes_(&boxes_[level][node * node_floats], query);
  for (; near != 0; near &= near - 1) {
    const Index child = node * width + __builtin_ctz(near);
    if (level > 0 ? any_near(query, level - 1, child)
                  : leaves_[child].any_near(query, leaves_[child].size())) {
      return true;
    }
  }
  return false;
}

void PointIndex::sort_by_place(std::vector<std::int32_t>& ids) const {
  std::sort(ids.begin(), ids.end(),
            [&](std::int32_t a, std::int32_t b) { return leaf_of_[a] < leaf_of_[b]; });
}

}  // namespace fdsc::detail

// Radius searches among points of kernels::index_dimensions coordinates.
#pragma once

#include <cstdint>
#include <vector>

#include "support/matrix.hpp"
#include "support/team.hpp"

namespace fdsc::detail {

/// Points that are searched one block after another.
class PointList {
 public:
  void add(const float* point, std::int32_t id);
  Index size() const { return count_of(ids_); }
  std::int32_t id(Index i) const { return ids_[i]; }

  /// Among the first `count` points.
  bool any_near(const kernels::NearQuery& query, Index count) const {
    return any_near_(blocks_.data(), ids_.data(), count, query);
  }

 private:
  Buffer<float> blocks_;
  std::vector<std::int32_t> ids_;
  decltype(kernels::Table::any_near) any_near_ = kernels::active().any_near;
};

/// A k-d tree that is shaped by all the points, and holds those that have been inserted. Its leaves
/// are reached through boxes, of which one vector tests sixteen.
class PointIndex {
 public:
  PointIndex(const Matrix& points, Team& team);

  void insert(std::int32_t id);
  bool any_near(const kernels::NearQuery& query) const {
    return any_near(query, count_of(boxes_) - 1, 0);
  }

  /// Neighbours become consecutive, and so find each other's leaves in the cache.
  void sort_by_place(std::vector<std::int32_t>& ids) const;

 private:
  bool any_near(const kernels::NearQuery& query, Index level, Index node) const;

  const Matrix& points_;
  std::vector<std::int32_t> leaf_of_;
  std::vector<PointList> leaves_;
  std::vector<Buffer<float>> boxes_;  // for each level, from the leaves up
  decltype(kernels::Table::near_boxes) near_boxes_ = kernels::active().near_boxes;
};

}  // namespace fdsc::detail

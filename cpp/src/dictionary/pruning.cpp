// Unit vectors are too similar exactly when they lie within a radius of each other. Distances in
// a few principal coordinates never exceed the true ones, so an index over them misses nothing; the
// full dot product then decides.
#include "dictionary/pruning.hpp"

#include <cmath>
#include <numeric>

#include "dictionary/point_index.hpp"
#include "fdsc/steps.hpp"
#include "support/checks.hpp"
#include "support/eigensystem.hpp"
#include "support/views.hpp"

namespace fdsc {
namespace detail {
namespace {

constexpr Index rows_a_task = 64;
/// How far a row's squared length may be from 1.
constexpr double length_tolerance = 2e-3;

double dot(const ConstView& vectors, Index a, Index b) {
  return with_samples(vectors, [&](auto* samples) {
    const auto* first = samples + a * vectors.strides.row;
    const auto* second = samples + b * vectors.strides.row;
    double total = 0;
    for (Index i = 0; i < vectors.shape.columns; ++i) {
      total += 1.0 * first[i * vectors.strides.column] * second[i * vectors.strides.column];
    }
    return total;
  });
}

/// The leading principal directions, as columns. Long rows make do with their first coordinates.
Matrix projection(const ConstView& vectors) {
  constexpr Index longest = 512;
  const Index length = std::min(vectors.shape.columns, longest);
  std::vector<float> row(vectors.shape.columns);
  const auto directions = principal_directions<float>(vectors.shape.rows, length, [&](Index i) {
    copy_row(vectors, i, row.data());
    return row.data();
  });
  Matrix result(length, kernels::index_dimensions);
  for (Index d = 0; d < std::min(length, result.columns()); ++d) {
    for (Index i = 0; i < length; ++i) result[i][d] = directions.vectors[d][i];
  }
  return result;
}

Matrix principal_coordinates(const ConstView& vectors, Team& team) {
  const Index count = vectors.shape.rows;
  const Matrix directions = projection(vectors);
  Matrix points(count, kernels::index_dimensions);
  team.run(divide_up(count, rows_a_task), [&](Index task, int /*worker*/) {
    const Index first = task * rows_a_task;
    Matrix rows(std::min(rows_a_task, count - first), vectors.shape.columns);
    for (Index i = 0; i < rows.rows(); ++i) {
      copy_row(vectors, first + i, rows[i]);
      if (!(std::abs(kernels::active().energy(rows[i], rows.stride()) - 1) <= length_tolerance)) {
        throw InvalidArgument("vectors must be finite and of unit length");
      }
    }
    multiply_rows(rows.rows(), rows_at(rows[0], rows.stride()), times(directions), points[first],
                  points.stride());
  });
  return points;
}

/// The question that the index asks about one row.
struct Comparison {
  const ConstView& vectors;
  double similarity;
  const std::vector<std::uint8_t>& dropped;
  Index row;

  static bool too_similar(const void* context, std::int32_t other) {
    const auto& self = *static_cast<const Comparison*>(context);
    return self.dropped[other] == 0 && dot(self.vectors, self.row, other) >= self.similarity;
  }
};

}  // namespace

std::vector<Index> prune_rows(const ConstView& vectors, double similarity, Index most, Team& team,
                              double share) {
  const Index count = vectors.shape.rows;
  if (count == 0) return {};
  const Matrix points = principal_coordinates(vectors, team);
  PointIndex index(points, team);
  const auto radius_squared = static_cast<float>(2 * (1 + length_tolerance - similarity) + 1e-4);
  std::vector<std::uint8_t> dropped(count);
  const auto conflicts = [&](Index row, const auto& search) {
    const Comparison comparison{vectors, similarity, dropped, row};
    return search(
        kernels::NearQuery{points[row], radius_squared, Comparison::too_similar, &comparison});
  };

  // A batch is tested in parallel against all that was kept before it, and then against itself.
  std::vector<Index> kept;
  for (Index first = 0; first < count && count_of(kept) < most;) {
    const Index size = std::min(count - first, std::clamp<Index>(count_of(kept) / 32, 512, 16384));
    std::vector<std::int32_t> rows(size);
    std::iota(rows.begin(), rows.end(), first);
    index.sort_by_place(rows);
    std::vector<std::uint8_t> suspect(size);
    const auto in_parallel = [&](Index items, double progress, const auto& visit) {
      const auto task = [&](Index number, int /*worker*/) {
        const Index end = std::min(items, (number + 1) * rows_a_task);
        for (Index i = number * rows_a_task; i < end; ++i) visit(i);
      };
      team.run(divide_up(items, rows_a_task), task, progress);
    };
    in_parallel(size, share * size / count, [&](Index i) {
      dropped[rows[i]] =
          conflicts(rows[i], [&](const auto& query) { return index.any_near(query); });
    });

    PointList batch;
    for (Index row = first; row < first + size; ++row) {
      if (dropped[row] == 0) batch.add(points[row], static_cast<std::int32_t>(row));
    }
    const auto meets_earlier = [&](Index i) {
      return conflicts(batch.id(i), [&](const auto& query) { return batch.any_near(query, i); });
    };
    in_parallel(batch.size(), 0, [&](Index i) { suspect[i] = meets_earlier(i); });
    // A suspect stays if the earlier rows that it met were all dropped themselves.
    for (Index i = 0; i < batch.size() && count_of(kept) < most; ++i) {
      const std::int32_t row = batch.id(i);
      dropped[row] = suspect[i] != 0 && meets_earlier(i);
      if (dropped[row] != 0) continue;
      kept.push_back(row);
      index.insert(row);
    }
    first += size;
  }
  return kept;
}

}  // namespace detail

std::vector<Index> prune(ConstView vectors, double similarity, const Execution& execution) {
  detail::require_matrix("vectors", vectors);
  detail::require_similarity(similarity);
  detail::Team team(execution);
  std::vector<Index> kept = detail::prune_rows(vectors, similarity, vectors.shape.rows, team, 1);
  team.finish();
  return kept;
}

}  // namespace fdsc

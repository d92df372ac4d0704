// Hard EM for a mixture of Gaussians of unknown amplitude, on unit patches.
#include "dictionary/groups.hpp"

#include <cmath>

#include "dictionary/turns.hpp"
#include "support/eigensystem.hpp"

namespace fdsc::detail {
namespace {

constexpr Index rows_a_task = 256;

/// The detail band of the first patches, each in one of its turns and mirror images.
Matrix unit_patches(const PatchDatabase& database, Index side, Index wanted, Team& team) {
  const Index count = std::min(wanted, database.size() * turn_count);
  Matrix patches(count, side * side);
  const TurnedOrders orders = turned_orders(side);
  team.run(divide_up(count, rows_a_task), [&](Index task, int /*worker*/) {
    Bands bands;
    for (Index i = task * rows_a_task; i < std::min(count, (task + 1) * rows_a_task); ++i) {
      const Index index = i % database.size();
      const auto& order = orders[(index + i / database.size()) % turn_count];
      database.split(index, side, bands);
      for (Index y = 0; y < side; ++y) {
        for (Index x = 0; x < side; ++x) {
          patches[i][order[y * side + x]] = bands.planes().detail[y * bands.stride() + x];
        }
      }
      const float energy = kernels::active().energy(patches[i], patches.stride());
      if (energy == 0) continue;
      for (Index j = 0; j < side * side; ++j) patches[i][j] /= std::sqrt(energy);
    }
  });
  return patches;
}

/// The principal directions of a group's rows. A few rows of the whole keep a small group general.
Eigensystem<float> shape_of(const Matrix& rows, const std::vector<Index>& members) {
  constexpr Index general_rows = 256;
  constexpr float general_weight = 0.1F;
  const Index count = count_of(members);
  Matrix chosen(count + general_rows, rows.columns());
  const float scale = 1 / std::sqrt(count + general_rows * general_weight * general_weight);
  for (Index i = 0; i < chosen.rows(); ++i) {
    const float* row = rows[i < count ? members[i] : (i - count) * rows.rows() / general_rows];
    const float factor = i < count ? scale : scale * general_weight;
    for (Index j = 0; j < rows.columns(); ++j) chosen[i][j] = row[j] * factor;
  }
  return eigensystem(chosen.transposed() * chosen);
}

/// Sorts unit rows into groups.
class Clustering {
 public:
  /// Each group starts as the line through one row.
  Clustering(const Matrix& rows, Index groups)
      : rows_(rows), bases_(rows.columns(), groups * rank), offsets_(groups), members_(groups) {
    for (Index group = 0; group < groups; ++group) {
      const float* seed = rows[group * rows.rows() / groups];
      for (Index i = 0; i < rows.columns(); ++i) bases_[i][group * rank] = seed[i];
    }
  }

  const std::vector<Index>& members(Index group) const { return members_[group]; }

  void assign(Team& team, double share) {
    std::vector<Index> labels(rows_.rows());
    std::vector<Buffer<float>> workspaces(team.size());
    const auto label_rows = [&](Index task, int worker) {
      const Index first = task * labelled_together;
      const Index count = std::min(labelled_together, rows_.rows() - first);
      float* coefficients = room(workspaces[worker], count * bases_.stride());
      multiply_rows(count, rows_at(rows_[first], rows_.stride()), times(bases_), coefficients,
                    bases_.stride());
      for (Index i = 0; i < count; ++i) {
        labels[first + i] = likeliest(coefficients + i * bases_.stride());
      }
    };
    team.run(divide_up(rows_.rows(), labelled_together), label_rows, share);
    for (auto& members : members_) members.clear();
    for (Index i = 0; i < rows_.rows(); ++i) members_[labels[i]].push_back(i);
  }

  void refit(Team& team) {
    const auto length = static_cast<float>(rows_.columns());
    team.run(count_of(members_), [&](Index group, int /*worker*/) {
      const Eigensystem<float> shape = shape_of(rows_, members_[group]);
      float log_likelihood = std::log(count_of(members_[group]) + 1.0F);
      for (Index j = 0; j < rank; ++j) {
        const float ratio = shape.values[j] * length / misfit;
        log_likelihood -= std::log1p(ratio) / 2;
        for (Index i = 0; i < rows_.columns(); ++i) {
          bases_[i][group * rank + j] = shape.vectors[j][i] * std::sqrt(ratio / (1 + ratio));
        }
      }
      offsets_[group] = -2 * log_likelihood / length;
    });
  }

 private:
  static constexpr Index rank = kernels::width;
  /// Energy that every row is allowed outside its group; less makes narrower groups.
  static constexpr float misfit = 0.15F;
  static constexpr Index labelled_together = 48;

  /// With the amplitude at its best, a row's likelihood falls with the log of what is unexplained.
  Index likeliest(const float* coefficients) const {
    const auto energy = kernels::active().energy;
    Index best = 0;
    float least = std::numeric_limits<float>::max();
    for (Index group = 0; group < count_of(offsets_); ++group) {
      const float unexplained = 1 + misfit - energy(coefficients + group * rank, rank);
      const float cost = std::log(unexplained) + offsets_[group];
      if (cost < least) {
        least = cost;
        best = group;
      }
    }
    return best;
  }

  const Matrix& rows_;
  Matrix bases_;
  std::vector<float> offsets_;
  std::vector<std::vector<Index>> members_;
};

/// The rows in their leading principal coordinates, which is enough to tell the groups apart.
Matrix reduced(const Matrix& rows) {
  const auto directions =
      principal_directions<float>(rows.rows(), rows.columns(), rows_at(rows[0], rows.stride()));
  constexpr Index kept = 64;
  Matrix leading(std::min(kept, rows.columns()), rows.columns());
  std::copy_n(directions.vectors[0], leading.rows() * leading.stride(), leading[0]);
  return rows * leading.transposed();
}

}  // namespace

Mixture fit_groups(const PatchDatabase& database, MixtureSize size, Team& team, double share) {
  // Twice as many of both gain less than 0.01 dB.
  constexpr Index patches_a_group = 1200;
  constexpr int rounds = 10;
  const Matrix patches = unit_patches(database, size.side, size.groups * patches_a_group, team);
  const Matrix coordinates = reduced(patches);
  Clustering clustering(coordinates, size.groups);
  for (int round = 0; round < rounds; ++round) {
    if (round > 0) clustering.refit(team);
    clustering.assign(team, share / rounds);
  }

  const Index length = size.side * size.side;
  Mixture mixture{size.side, size.rank, std::vector<float>(size.groups),
                  std::vector<float>(size.groups * size.rank),
                  std::vector<std::int16_t>(size.groups * size.rank * length)};
  team.run(size.groups, [&](Index group, int /*worker*/) {
    constexpr float least_variance = 1e-7F;
    const std::vector<Index>& members = clustering.members(group);
    const Eigensystem<float> shape = shape_of(patches, members);
    mixture.weights[group] = (count_of(members) + 1.0F) / (patches.rows() + size.groups);
    for (Index j = 0; j < size.rank; ++j) {
      const Index atom = group * size.rank + j;
      mixture.variances[atom] = std::max(shape.values[j], least_variance);
      for (Index i = 0; i < length; ++i) {
        mixture.atoms[atom * length + i] =
            static_cast<std::int16_t>(std::lround(shape.vectors[j][i] * Mixture::unit));
      }
    }
  });
  return mixture;
}

}  // namespace fdsc::detail

#include "coding/group_shrinkage.hpp"

#include <cmath>
#include <numeric>

namespace fdsc::detail {
namespace {

using kernels::scale_count;
using kernels::width;

/// Each stage is a matrix product over many patches.
class Batch {
 public:
  Batch(const GroupFilters& filters, Index side, float flat_margin, const Tile& tile)
      : filters_(filters),
        side_(side),
        flat_margin_(flat_margin),
        stride_(filters.to_shared.stride()),
        tile_(tile),
        pixels_(room(tile.workspace.patches, chunk * stride_ + width)),
        shared_(room(tile.workspace.coordinates, (most_waiting + 2 * chunk) * stride_)),
        coefficients_(room(tile.workspace.coefficients,
                           chunk * std::max(stride_, filters.panels[0].analysis.stride()))),
        estimates_(room(tile.workspace.estimates, chunk * stride_ + width)) {}

  void code(const std::vector<NoisyPatch>& patches) {
    for (Index first = 0; first < count_of(patches); first += chunk) {
      sort_out(&patches[first], std::min(chunk, count_of(patches) - first));
      if (count_of(waiting_) >= most_waiting || first + chunk >= count_of(patches)) {
        filter(choose());
        waiting_.clear();
      }
    }
  }

 private:
  /// Rows that go through one product, and stay in the first-level cache.
  static constexpr Index chunk = 48;
  /// More waiting patches share each group's matrices, until they crowd them out of the cache.
  static constexpr Index most_waiting = 768;
  /// The shared coordinates that decide whether a patch is flat.
  static constexpr Index tested = 2 * width;

  float* shared(Index patch) const { return shared_ + patch * stride_; }

  bool is_flat(const float* coordinates) const {
    const auto within_noise = [&](Index count) {
      return kernel_.energy(coordinates, count) <= count + flat_margin_ * std::sqrt(2.0F * count);
    };
    return within_noise(width) && within_noise(tested);
  }

  /// Finishes the flat patches, and leaves the others waiting in shared coordinates.
  void sort_out(const NoisyPatch* patches, Index count) {
    for (Index i = 0; i < count; ++i) gather(patches[i], pixels_ + i * stride_);
    kernels::Product<float> product = times(filters_.to_shared);
    product.columns = tested;
    multiply_rows(count, rows_at(pixels_, stride_), product, coefficients_, tested);

    std::array<Index, chunk> flat{};
    std::array<Index, chunk> busy{};
    Index flat_count = 0;
    Index busy_count = 0;
    for (Index i = 0; i < count; ++i) {
      (is_flat(coefficients_ + i * tested) ? flat[flat_count++] : busy[busy_count++]) = i;
    }
    multiply_rows(
        flat_count, [&](Index i) { return coefficients_ + flat[i] * tested; },
        times(filters_.flat_synthesis), estimates_, stride_);
    for (Index i = 0; i < flat_count; ++i) add(patches[flat[i]], i, 0);

    float* rows = shared(count_of(waiting_));
    product.right += tested;
    product.columns = stride_ - tested;
    multiply_rows(
        busy_count, [&](Index i) { return pixels_ + busy[i] * stride_; }, product, rows + tested,
        stride_);
    for (Index i = 0; i < busy_count; ++i) {
      std::copy_n(coefficients_ + busy[i] * tested, tested, rows + i * stride_);
      waiting_.push_back(patches[busy[i]]);
    }
  }

  std::vector<kernels::GroupChoice> choose() const {
    constexpr Index together = 12;
    constexpr Index in_a_part = 8 * together;
    const Index count = count_of(waiting_);
    std::vector<kernels::GroupChoice> choices(count, {std::numeric_limits<float>::lowest(), 0});
    tile_.run_parts(divide_up(count, in_a_part), [&](Index part, Workspace& workspace) {
      const Index end = std::min((part + 1) * in_a_part, count);
      std::int32_t first_group = 0;
      for (const GroupFilters::Panel& panel : filters_.panels) {
        const Index columns = panel.analysis.stride();
        const kernels::GroupScores table{panel.gains[0], panel.offsets[0], columns / width,
                                         first_group};
        float* coefficients = room(workspace.coefficients, together * columns);
        for (Index first = part * in_a_part; first < end; first += together) {
          const Index size = std::min(together, end - first);
          multiply_rows(size, rows_at(shared(first), stride_), times(panel.analysis), coefficients,
                        columns);
          kernel_.score_groups(table, coefficients, size, &choices[first]);
        }
        first_group += width;
      }
    });
    return choices;
  }

  void filter(const std::vector<kernels::GroupChoice>& choices) {
    std::vector<Index> ends(filters_.groups.size() + 1);
    for (const auto& choice : choices) ++ends[choice.code / scale_count + 1];
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    std::vector<Index> order(choices.size());
    for (Index i = 0; i < count_of(choices); ++i) order[ends[choices[i].code / scale_count]++] = i;

    Index first = 0;
    for (Index group = 0; group < count_of(filters_.groups); ++group) {
      while (first < ends[group]) {
        const Index count = std::min(chunk, ends[group] - first);
        filter_group(filters_.groups[group], &order[first], count, choices);
        first += count;
      }
    }
  }

  void filter_group(const GroupFilters::Group& group, const Index* members, Index count,
                    const std::vector<kernels::GroupChoice>& choices) {
    const Index rank = group.analysis.stride();
    multiply_rows(
        count, [&](Index i) { return shared(members[i]); }, times(group.analysis), coefficients_,
        rank);
    // What lies outside the group is kept as far as it exceeds noise, so that detail which no group
    // knows is not lost.
    constexpr float chance = 1.15F;  // how far noise alone may exceed its mean
    const float outside_noise =
        chance * static_cast<float>(side_ * side_ - group.analysis.columns());
    std::array<float, chunk> passes{};
    for (Index i = 0; i < count; ++i) {
      float* values = coefficients_ + i * rank;
      const float total = kernel_.energy(shared(members[i]), stride_);
      constexpr float rounding = 1e-4F;  // of the total, which the difference cannot resolve
      const float outside = std::max(total - kernel_.energy(values, rank), rounding * total);
      passes[i] = std::max(0.0F, 1 - outside_noise / outside);
      kernel_.shrink(values, group.gains[choices[members[i]].code % scale_count], passes[i], rank);
    }
    multiply_rows(count, rows_at(coefficients_, rank), times(group.synthesis), estimates_, stride_);
    for (Index i = 0; i < count; ++i) add(waiting_[members[i]], i, passes[i]);
  }

  void gather(const NoisyPatch& patch, float* out) const {
    const Bands& bands = tile_.workspace.bands;
    kernel_.gather_patch(bands.detail(patch.top, patch.left), bands.stride(), side_,
                         1 / patch.sigma, out);
  }

  void add(const NoisyPatch& patch, Index estimate, float pass) {
    tile_.workspace.composition.add(patch.top, patch.left, estimates_ + estimate * stride_,
                                    patch.sigma, pass);
  }

  const kernels::Table& kernel_ = kernels::active();
  const GroupFilters& filters_;
  Index side_;
  float flat_margin_;
  Index stride_;
  const Tile& tile_;
  float* pixels_;
  float* shared_;
  float* coefficients_;
  float* estimates_;
  std::vector<NoisyPatch> waiting_;
};

}  // namespace

void shrink_patches(const std::vector<NoisyPatch>& patches, const GroupFilters& filters, Index side,
                    float flat_margin, const Tile& tile) {
  Batch(filters, side, flat_margin, tile).code(patches);
}

}  // namespace fdsc::detail

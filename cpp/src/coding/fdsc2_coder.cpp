#include "coding/fdsc2_coder.hpp"

namespace fdsc::detail {

Fdsc2Coder::Fdsc2Coder(const DictionaryData& dictionary)
    : side_(dictionary.patch_size),
      pursuit_(ConstView(dictionary.mid.data(), {dictionary.atom_count(), side_ * side_})),
      details_(dictionary.atom_count(), side_ * side_) {
  const Index length = side_ * side_;
  for (Index atom = 0; atom < details_.rows(); ++atom) {
    for (Index i = 0; i < length; ++i) {
      details_[atom][i] = dictionary.mid[atom * length + i] + dictionary.high[atom * length + i];
    }
  }
}

void Fdsc2Coder::code(const NoiseLevel& noise, Workspace& workspace, Team& team, int worker) const {
  constexpr Index batch = 384;
  const kernels::Table& kernel = kernels::active();
  const Bands& bands = workspace.bands;
  Composition& composition = workspace.composition;
  const Index length = side_ * side_;
  const Index stride = details_.stride();
  float* patches = room(workspace.patches, batch * stride + kernels::width);
  float* estimate = room(workspace.estimates, stride + kernels::width);

  std::vector<std::pair<Index, Index>> corners;
  std::vector<double> tolerances;
  const auto add_estimate = [&](Index i, const std::int32_t* atoms, const float* values,
                                Index size) {
    std::fill_n(estimate, stride, 0.0F);
    for (Index j = 0; j < size; ++j) {
      const float* atom = details_[atoms[j]];
      const float value = values[j];
      for (Index k = 0; k < stride; ++k) estimate[k] += value * atom[k];
    }
    composition.add(corners[i].first, corners[i].second, estimate);
    return i % 16 != 0 || team.keep_going(worker);
  };
  const auto code_batch = [&] {
    if (team.keep_going(worker)) {
      pursuit_.code(patches, tolerances.data(), count_of(corners), 0, workspace.pursuit,
                    add_estimate);
    }
    corners.clear();
    tolerances.clear();
  };

  each_noisy_patch(noise, side_, workspace, [&](Index top, Index left, float level) {
    float* patch = patches + count_of(corners) * stride;
    kernel.gather_patch(bands.mid(top, left), bands.stride(), side_, 1, patch);
    std::fill(patch + length, patch + stride, 0.0F);
    const double tolerance = 1.0 * length * level;  // equation 11
    if (kernel.energy(patch, stride) <= tolerance) return;
    corners.emplace_back(top, left);
    tolerances.push_back(tolerance);
    if (count_of(corners) == batch) code_batch();
  });
  code_batch();
}

}  // namespace fdsc::detail

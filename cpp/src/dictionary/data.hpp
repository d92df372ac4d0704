#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "fdsc/view.hpp"

namespace fdsc::detail {

constexpr Index smallest_patch = 3;
constexpr Index largest_patch = 16;
constexpr Index most_atoms = Index{1} << 18;

/// Groups of atoms for patches of the detail band (mid + high). A group is a shape without an
/// amplitude: orthonormal atoms, each with its share of a unit patch's variance.
struct Mixture {
  /// An atom's values are stored as this many steps to the unit.
  static constexpr float unit = 32767;

  Index side = 0;
  Index rank = 0;
  std::vector<float> weights;       // for each group: how common it is
  std::vector<float> variances;     // [group][rank], largest first
  std::vector<std::int16_t> atoms;  // [group][rank][side * side]

  Index groups() const { return static_cast<Index>(weights.size()); }

  /// Writes one of a group's atoms, as long as its standard deviation times `factor`.
  void copy_scaled(Index group, Index atom, float factor, float* out) const {
    const Index row = group * rank + atom;
    const float scale = factor * std::sqrt(variances[row]) / unit;
    for (Index i = 0; i < side * side; ++i) out[i] = scale * atoms[row * side * side + i];
  }
};

struct DictionaryData {
  Index patch_size = 0;
  std::vector<float> mid;  // [atom][patch_size * patch_size], of unit length
  std::vector<float> high;
  std::array<Mixture, 3> mixtures;  // in the order of Preset

  Index atom_count() const { return static_cast<Index>(mid.size()) / (patch_size * patch_size); }
};

}  // namespace fdsc::detail

// Three dimensions. A cosine transform across three slices gathers the anatomy that they share in
// one component, and leaves the other two sparse. Each component is a slice to the same pipeline.
#pragma once

#include <functional>
#include <map>

#include "noise/surveyor.hpp"
#include "pipeline/pipeline.hpp"

namespace fdsc::detail {

/// How many neighbours on each side a slice's result depends on, from the spacings in mm.
int slab_reach(double slice_spacing, double pixel_spacing);

/// Denoises the slices of a stack in order, each from the three slabs that hold it.
class Slabs {
 public:
  using NoiseOf = std::function<NoiseLevel(const SurveyedSlice&)>;

  Slabs(const Pipeline& pipeline, Surveyor& surveyor, NoiseOf noise_of,
        std::vector<Workspace>& workspaces, Team& team);

  void denoise(Index index, const View& output, double share);

 private:
  static constexpr Index depth = 3;

  /// In the middle slice's units. Empty where the slices show other anatomy or the same noise.
  struct Slab {
    std::vector<Plane> components;
    std::vector<Plane> changes;
    double scale = 1;
  };

  const SurveyedSlice& source(Index index);
  void code_alone(Index index, double share);
  std::vector<Plane> components(Index middle);
  Slab code_slab(Index middle, double share);

  // One row of each.
  std::vector<float> estimate_alone(Index index, const kernels::Units& units, Index y) const;
  std::vector<float> isolation(Index index, Index y) const;
  std::vector<float> combined_change(Index index, Index y) const;

  const Pipeline& pipeline_;
  Surveyor& surveyor_;
  NoiseOf noise_of_;
  std::vector<Workspace>& workspaces_;
  Team& team_;
  // Only those about the current slice are kept.
  std::map<Index, SurveyedSlice> sources_;
  std::map<Index, Plane> changes_;  // of each slice denoised alone
  std::map<Index, Slab> slabs_;     // by their middle slice
};

}  // namespace fdsc::detail

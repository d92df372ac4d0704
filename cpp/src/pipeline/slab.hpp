// Three dimensions. A cosine transform across a few slices gathers the anatomy that they share in
// one component and leaves the others sparse. Each component is a slice to the same pipeline.
#pragma once

#include <optional>

#include "pipeline/pipeline.hpp"

namespace fdsc::detail {

/// How many neighbours on each side are near enough to help, from the spacings in mm.
int slab_reach(double slice_spacing, double pixel_spacing);

/// Denoises slice `index`, for which `job` is the two-dimensional job, with its neighbours. Returns
/// false, having done nothing, where they show other anatomy or the same noise.
bool denoise_in_slab(const Pipeline& pipeline, const Image& image, Index index, const Job& job,
                     const Survey& survey, std::vector<Workspace>& workspaces, Team& team,
                     double share);

}  // namespace fdsc::detail

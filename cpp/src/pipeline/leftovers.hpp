#pragma once

#include "pipeline/components.hpp"

namespace fdsc::detail {

/// For each cell of 2x2 pixels, from 0 to 1: how surely the components after the leading ones hold
/// something there, such as motion, or a small vessel with a time curve of its own. It is 1 too
/// where only some volumes have padding.
Matrix find_leftovers(const Components& components, const std::vector<Slice>& slices, Team& team);

}  // namespace fdsc::detail

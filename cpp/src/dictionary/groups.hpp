#pragma once

#include "dictionary/data.hpp"
#include "dictionary/patch_database.hpp"

namespace fdsc::detail {

struct MixtureSize {
  Index side;
  Index groups;
  Index rank;
};

/// Sorts the database's patches by shape, and fits a low-rank Gaussian to each group.
Mixture fit_groups(const PatchDatabase& database, MixtureSize size, Team& team, double share);

}  // namespace fdsc::detail

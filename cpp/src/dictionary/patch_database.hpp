#pragma once

#include <cstdint>
#include <vector>

#include "image/bands.hpp"
#include "support/team.hpp"

namespace fdsc::detail {

/// Random patches of the reference slices (equation 9). The more anatomy a patch shows above its
/// slice's noise, the earlier it tends to come; none touches padding.
class PatchDatabase {
 public:
  PatchDatabase(const std::vector<Image>& references, Index side, Index most, std::uint64_t seed,
                Team& team, double share);

  Index size() const { return count_of(places_); }

  /// Splits a square of any side about the centre of patch `index`.
  void split(Index index, Index side, Bands& bands) const;

 private:
  struct Place {
    float order;
    std::int32_t slice;
    std::int32_t top;
    std::int32_t left;
  };

  Index side_;
  std::vector<Slice> slices_;
  std::vector<Place> places_;
};

}  // namespace fdsc::detail

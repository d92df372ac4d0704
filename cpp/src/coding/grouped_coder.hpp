#pragma once

#include "coding/coder.hpp"
#include "coding/group_filters.hpp"
#include "image/turns.hpp"

namespace fdsc::detail {

struct GroupedSettings {
  FilterEffort effort;
  /// A patch is flat, and spared the search, while its leading coordinates hold at most this many
  /// standard deviations more energy than noise would.
  float flat_margin;
};

/// The noise where streaks have one direction and strength.
struct NoiseTexture {
  Streaks streaks;
  Spectrum spectrum;
};

/// Our coder: each patch picks its likeliest group and amplitude, and its coefficients in that
/// group shrink by signal / (signal + noise).
class GroupedCoder final : public Coder {
 public:
  /// The first texture serves where there are no streaks. The others have streaks of positive `cos`
  /// and `sin` only: mirroring a patch negates one and transposing it the other.
  GroupedCoder(const Mixture& mixture, const std::vector<NoiseTexture>& textures,
               const GroupedSettings& settings, Team& team);

  void code(const NoiseLevel& noise, Workspace& workspace, Team& team, int worker) const override;

 private:
  Index nearest_texture(Streaks streaks) const;

  Index side_;
  GroupedSettings settings_;
  TurnedOrders turns_;
  std::vector<Streaks> streaks_;
  std::vector<GroupFilters> filters_;
};

}  // namespace fdsc::detail

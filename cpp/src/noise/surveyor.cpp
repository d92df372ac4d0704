#include "noise/surveyor.hpp"

namespace fdsc::detail {

std::vector<SurveyedSlice> Surveyor::several(const std::vector<Index>& indices, double share) {
  struct Pending {
    Index index;
    SurveyedSlice* result;
    Blocks blocks;
  };
  std::vector<SurveyedSlice> slices(indices.size());
  std::vector<Pending> pending;
  for (Index i = 0; i < count_of(indices); ++i) {
    if (auto kept = kept_.extract(indices[i])) {
      slices[i] = std::move(kept.mapped());
    } else {
      pending.push_back({indices[i], &slices[i], Blocks(shape())});
    }
  }
  const Index count = count_of(pending);
  team_.run(count, [&](Index i, int /*worker*/) {
    pending[i].result->slice = Slice(image_, pending[i].index);
  });

  const Tiles tiles(shape());
  const auto measure_tile = [&](Index task, int worker) {
    Pending& target = pending[task / tiles.count()];
    const Region tile = tiles[task % tiles.count()];
    workspaces_[worker].split(target.result->slice, Blocks::reads(tile));
    target.blocks.add_tile(workspaces_[worker], tile);
  };
  team_.run(count * tiles.count(), measure_tile, share);

  const auto finish = [&](Pending& target, Team& team) {
    std::optional<double> water = water_;
    if (water) *water *= target.result->slice.units().scale;
    target.result->survey = Survey(std::move(target.blocks), water, team);
  };
  // The threads share each slice only if that keeps more of them busy than a slice for each.
  if (count < std::min<Index>(team_.size(), Grid(shape()).tasks())) {
    for (Pending& target : pending) finish(target, team_);
  } else {
    team_.run(count, [&](Index i, int /*worker*/) {
      Team alone({1, {}});
      finish(pending[i], alone);
    });
  }
  return slices;
}

}  // namespace fdsc::detail

#include "dictionary/patch_database.hpp"

#include <cmath>
#include <random>
#include <tuple>

#include "fdsc/dictionary.hpp"
#include "noise/level.hpp"
#include "support/checks.hpp"

namespace fdsc::detail {
namespace {

/// Positions that are weighed, over all the slices, for each patch that is kept.
constexpr double positions_a_patch = 24;

/// The slices to read, as (image, slice).
std::vector<std::pair<Index, Index>> choose_slices(const std::vector<Image>& references) {
  std::vector<std::pair<Index, Index>> all;
  for (Index image = 0; image < count_of(references); ++image) {
    require_image(references[image]);
    for (Index z = 0; z < references[image].pixels.shape.slices; ++z) all.emplace_back(image, z);
  }
  std::vector<std::pair<Index, Index>> chosen;
  for (const Index i : Dictionary::reference_sample(count_of(all))) {
    chosen.push_back(all[i]);
  }
  return chosen;
}

/// How much a patch is wanted, in the image's units; 0 for a constant.
double interest(const Bands& bands, const Region& patch, const Slice& slice,
                const NoiseLevel& level) {
  constexpr float rounding = 1e-10F;
  constexpr float mid_to_high = 0.3F;  // of the energy of a soft kernel's noise
  float energy = 0;
  for (Index y = patch.top; y < patch.bottom(); ++y) {
    const float* mid = bands.mid(y, patch.left);
    for (Index x = 0; x < patch.columns; ++x) energy += mid[x] * mid[x];
  }
  energy /= static_cast<float>(patch.rows * patch.columns);
  const float low = *bands.low(patch.top, patch.left);
  if (energy <= rounding * (1 + low * low) || bands.count_padding(patch) > 0) return 0;
  const double sigma =
      level.sigma_at(patch.top + 0.5F * patch.rows, patch.left + 0.5F * patch.columns);
  const auto noise = static_cast<float>(sigma * sigma) * high_band_share(level.typical_texture());
  // Noise still counts for a little, so that references without anatomy give a dictionary too.
  const float anatomy = std::max(energy - mid_to_high * noise, 1e-6F * energy);
  return std::sqrt(anatomy) / slice.units().scale;
}

}  // namespace

PatchDatabase::PatchDatabase(const std::vector<Image>& references, Index side, Index most,
                             std::uint64_t seed, Team& team, double share)
    : side_(side) {
  const auto chosen = choose_slices(references);
  double pixels = 0;
  for (const auto& [image, z] : chosen) {
    pixels += references[image].pixels.shape.rows * references[image].pixels.shape.columns;
  }
  const double weighed_share = positions_a_patch * most / pixels;

  std::vector<Bands> workspaces(team.size());
  for (const auto& [image, z] : chosen) {
    const Slice slice(references[image], z);
    const Shape shape = slice.shape();
    if (shape.rows < side || shape.columns < side) continue;
    const NoiseLevel level = read_levels({&slice}, {}, team)[0];
    const auto number = static_cast<std::int32_t>(slices_.size());
    slices_.push_back(slice);

    const Tiles corners({shape.rows - side + 1, shape.columns - side + 1});
    std::vector<std::vector<Place>> found(corners.count());
    const auto weigh_tile = [&](Index task, int worker) {
      const Region tile = corners[task];
      Bands& bands = workspaces[worker];
      bands.split(slice, {tile.top, tile.left, tile.rows + side - 1, tile.columns + side - 1});
      std::seed_seq seeds{seed & 0xFFFFFFFF, seed >> 32, std::uint64_t(number),
                          std::uint64_t(task)};
      std::mt19937 random(seeds);
      // The standard's distributions differ between libraries; its engines do not.
      const auto uniform = [&] { return (random() + 0.5) / 4294967296.0; };
      for (Index y = tile.top; y < tile.bottom(); ++y) {
        for (Index x = tile.left; x < tile.right(); ++x) {
          if (uniform() > weighed_share) continue;
          const double weight = interest(bands, {y, x, side, side}, slice, level);
          if (weight == 0) continue;
          // Exponential waiting times, in order, are a weighted sample without replacement.
          found[task].push_back({static_cast<float>(std::log(-std::log(uniform()) / weight)),
                                 number, static_cast<std::int32_t>(y),
                                 static_cast<std::int32_t>(x)});
        }
      }
    };
    team.run(corners.count(), weigh_tile, share / count_of(chosen));
    for (const auto& places : found) places_.insert(places_.end(), places.begin(), places.end());
  }

  require(!places_.empty(),
          "images hold no usable patch: they are constant, all padding or smaller than patch_size");
  const auto earlier = [](const Place& a, const Place& b) {
    return std::tie(a.order, a.slice, a.top, a.left) < std::tie(b.order, b.slice, b.top, b.left);
  };
  const Index kept = std::min(most, size());
  std::nth_element(places_.begin(), places_.begin() + kept - 1, places_.end(), earlier);
  places_.resize(kept);
  std::sort(places_.begin(), places_.end(), earlier);
}

void PatchDatabase::split(Index index, Index side, Bands& bands) const {
  const Place& place = places_[index];
  const Index margin = (side - side_) / 2;
  bands.split(slices_[place.slice], {place.top - margin, place.left - margin, side, side});
}

}  // namespace fdsc::detail

#include "fdsc/dictionary.hpp"

#include <cmath>

#include "dictionary/groups.hpp"
#include "dictionary/pruning.hpp"
#include "support/checks.hpp"
#include "support/statistics.hpp"
#include "system/embedded.hpp"

namespace fdsc {
namespace {

using namespace detail;

/// Pruning may look at this many patches for each atom that it is to keep.
constexpr Index patches_an_atom = 8;
/// The groups want this many, however few the atoms.
constexpr Index fewest_patches = 100000;

/// Copies a band's patch, divided by the length of the mid patch (equation 9).
void copy_scaled(const Bands& bands, const float* band, float* out) {
  const Index side = bands.region().rows;
  double energy = 0;
  for (Index i = 0; i < side * side; ++i) {
    const double value = bands.planes().mid[i / side * bands.stride() + i % side];
    energy += value * value;
  }
  const double scale = 1 / std::sqrt(energy);
  for (Index i = 0; i < side * side; ++i) {
    out[i] = static_cast<float>(band[i / side * bands.stride() + i % side] * scale);
  }
}

void choose_atoms(const PatchDatabase& database, const BuildOptions& options, Team& team,
                  DictionaryData& data) {
  const Index side = options.patch_size;
  const Index length = side * side;
  std::vector<Bands> workspaces(team.size());
  const Index count = std::min(database.size(), patches_an_atom * options.max_atoms);
  std::vector<float> candidates(count * length);
  team.run(count, [&](Index i, int worker) {
    Bands& bands = workspaces[worker];
    database.split(i, side, bands);
    copy_scaled(bands, bands.planes().mid, &candidates[i * length]);
  });
  const std::vector<Index> kept = prune_rows(ConstView(candidates.data(), {count, length}),
                                             options.similarity, options.max_atoms, team, 0);
  data.patch_size = side;
  data.mid.resize(kept.size() * length);
  data.high.resize(kept.size() * length);
  team.run(count_of(kept), [&](Index atom, int worker) {
    Bands& bands = workspaces[worker];
    database.split(kept[atom], side, bands);
    std::copy_n(&candidates[kept[atom] * length], length, &data.mid[atom * length]);
    copy_scaled(bands, bands.planes().high, &data.high[atom * length]);
  });
}

}  // namespace

Dictionary::Dictionary(DictionaryData data)
    : data_(std::make_shared<const DictionaryData>(std::move(data))) {}

Dictionary Dictionary::builtin() {
  static const Dictionary dictionary =
      from_bytes(builtin_dictionary_file().data(), builtin_dictionary_file().size());
  return dictionary;
}

Dictionary Dictionary::build(const std::vector<Image>& references, const BuildOptions& options,
                             const Execution& execution) {
  require(!references.empty(), "images is empty");
  require_between("patch_size", options.patch_size, smallest_patch, largest_patch);
  require_between("max_atoms", options.max_atoms, 1, most_atoms);
  require_similarity(options.similarity);
  // For fast, balanced and best. Larger patches, more groups and a higher rank all cost time.
  const std::array<MixtureSize, 3> sizes{{{8, 16, 32}, {11, 32, 48}, {13, 64, 64}}};
  constexpr std::array<double, 3> shares{0.05, 0.15, 0.6};

  Team team(execution);
  const PatchDatabase database(references, options.patch_size,
                               std::max(patches_an_atom * options.max_atoms, fewest_patches),
                               options.seed, team, 0.2);
  DictionaryData data;
  choose_atoms(database, options, team, data);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    data.mixtures[i] = fit_groups(database, sizes[i], team, shares[i]);
  }
  team.finish();
  return Dictionary(std::move(data));
}

std::vector<Index> Dictionary::reference_sample(Index slices) {
  constexpr Index most_slices = 64;
  return spread_evenly(slices, most_slices);
}

int Dictionary::patch_size() const { return static_cast<int>(data_->patch_size); }
int Dictionary::atom_count() const { return static_cast<int>(data_->atom_count()); }
const float* Dictionary::mid() const { return data_->mid.data(); }
const float* Dictionary::high() const { return data_->high.data(); }

int Dictionary::group_count() const {
  Index count = 0;
  for (const Mixture& mixture : data_->mixtures) count += mixture.groups();
  return static_cast<int>(count);
}

}  // namespace fdsc

// The published coder: pursuit of each mid patch, whose code also rebuilds the high band.
#include "coding/patches.hpp"

namespace fdsc::detail {
namespace {

class Fdsc2Coder final : public Coder {
 public:
  Fdsc2Coder(const DictionaryData& dictionary, const Options& options);

  Traits traits() const override {
    Traits traits;
    traits.shares_its_tiles = true;
    return traits;
  }

  Coding prepare(const Setting& setting, Team& /*team*/) const override {
    // The paper's sigma is that of white noise with the same energy in the mid band.
    const Spectrum& mid = Spectrum::mid_band();
    const double whiteness = (*setting.spectrum * mid).variance() / mid.variance();
    const auto factor = static_cast<float>(gamma_ * whiteness * setting.overstatement);
    return [this, factor](const Tile& tile) { code(tile, factor); };
  }

 private:
  void code(const Tile& tile, float factor) const;

  Index side_;
  double gamma_;
  float eta_;
  Pursuit<float> pursuit_;
  Matrix details_;  // mid + high of each atom
};

Fdsc2Coder::Fdsc2Coder(const DictionaryData& dictionary, const Options& options)
    : side_(dictionary.patch_size),
      gamma_(options.gamma),
      eta_(static_cast<float>(options.eta)),
      pursuit_(ConstView(dictionary.mid.data(), {dictionary.atom_count(), side_ * side_})),
      details_(dictionary.atom_count(), side_ * side_) {
  const Index length = side_ * side_;
  for (Index atom = 0; atom < details_.rows(); ++atom) {
    for (Index i = 0; i < length; ++i) {
      details_[atom][i] = dictionary.mid[atom * length + i] + dictionary.high[atom * length + i];
    }
  }
}

void Fdsc2Coder::code(const Tile& tile, float factor) const {
  constexpr Index batch = 384;
  constexpr Index most_waiting = 8 * batch;  // so that eight threads can share a tile
  const kernels::Table& kernel = kernels::active();
  Workspace& workspace = tile.workspace;
  const Bands& bands = workspace.bands;
  Composition& composition = workspace.composition;
  const Index length = side_ * side_;
  const Index stride = details_.stride();
  float* patches = room(workspace.patches, most_waiting * stride + kernels::width);
  float* estimates = room(workspace.estimates, most_waiting * stride + kernels::width);

  std::vector<std::pair<Index, Index>> corners;
  std::vector<double> tolerances;
  std::vector<Index> owners(most_waiting);  // of the estimates, which come in any order
  const auto code_batch = [&](Index part, Workspace& own) {
    const Index first = part * batch;
    Index place = first;
    const auto keep = [&](Index i, const std::int32_t* atoms, const float* values, Index size) {
      float* estimate = estimates + place * stride;
      owners[place++] = first + i;
      std::fill_n(estimate, stride, 0.0F);
      for (Index j = 0; j < size; ++j) {
        const float* atom = details_[atoms[j]];
        const float value = values[j];
        for (Index k = 0; k < stride; ++k) estimate[k] += value * atom[k];
      }
      return i % 16 != 0 || tile.keep_going();
    };
    pursuit_.code(patches + first * stride, &tolerances[first],
                  std::min(batch, count_of(corners) - first), 0, own.pursuit, keep);
  };
  const auto code_waiting = [&] {
    tile.run_parts(divide_up(count_of(corners), batch), code_batch);
    for (Index i = 0; i < count_of(corners); ++i) {
      const auto [top, left] = corners[owners[i]];
      composition.add(top, left, estimates + i * stride);
    }
    corners.clear();
    tolerances.clear();
  };

  const auto gather = [&](Index top, Index left, float level) {
    float* patch = patches + count_of(corners) * stride;
    kernel.gather_patch(bands.mid(top, left), bands.stride(), side_, 1, patch);
    std::fill(patch + length, patch + stride, 0.0F);
    const double tolerance = 1.0 * length * level;  // equation 11
    if (kernel.energy(patch, stride) <= tolerance) return;
    corners.emplace_back(top, left);
    tolerances.push_back(tolerance);
    if (count_of(corners) == most_waiting) code_waiting();
  };
  const Region& region = tile.region;
  each_noisy_patch(*tile.stack.middle, region, {side_}, workspace, variance_of(tile.noise, factor),
                   gather);
  code_waiting();

  std::array<float, Tiles::usual_side> removed{};
  for (Index y = region.top; y < region.bottom(); ++y) {
    composition.removed(y, eta_, removed.data());
    tile.sink(y, {removed.data()});
  }
}

}  // namespace

std::unique_ptr<Coder> fdsc2_coder(const SharedDictionary& dictionary, const Options& options) {
  return std::make_unique<Fdsc2Coder>(*dictionary, options);
}

}  // namespace fdsc::detail

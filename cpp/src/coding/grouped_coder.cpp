// The plain 2-D coder, which learns from references and can only shrink.
#include "coding/group_shrinkage.hpp"
#include "coding/patches.hpp"

namespace fdsc::detail {
namespace {

/// How one scale is coded: whose groups, a patch at every how many pixels, and how carefully.
struct Effort {
  Preset groups;
  Index step;
  FilterEffort filters;
  float flat_margin;
};

/// For each preset, the slice itself and then at half size, which cleans the low band.
constexpr std::array<std::array<Effort, 2>, 3> efforts{{
    {{{Preset::fast, 4, {32, 8, 1}, 2}, {Preset::fast, 4, {32, 8, 1}, 3}}},
    {{{Preset::balanced, 3, {48, 12, 1}, 1}, {Preset::fast, 3, {48, 12, 1}, 3}}},
    {{{Preset::best, 2, {64, 24, 4}, 0.7F}, {Preset::balanced, 3, {48, 12, 1}, 2}}},
}};

/// Choosing the likeliest group fits the noise a little. Overstating the noise makes up for that.
constexpr double overstatement = 1.15;
/// A patch knows its middle best, and a taper also hides the grid of patches.
constexpr float taper = 2;

class Scale {
 public:
  Scale(const DictionaryData& dictionary, const Effort& effort, const Spectrum& spectrum,
        Team& team)
      : flat_margin_(effort.flat_margin) {
    const Mixture& mixture = dictionary.mixtures[static_cast<int>(effort.groups)];
    layout_ = {mixture.side, effort.step, true, taper};
    filters_ = prepare_filters(mixture, spectrum, effort.filters, team);
  }

  /// Leaves the region's estimate in the workspace's composition.
  template <class VarianceAt>
  void code(const Slice& slice, const Region& region, VarianceAt variance_at,
            const Tile& tile) const {
    std::vector<NoisyPatch> patches;
    each_noisy_patch(slice, region, layout_, tile.workspace, variance_at,
                     [&](Index top, Index left, float variance) {
                       patches.push_back({static_cast<std::int32_t>(top),
                                          static_cast<std::int32_t>(left), std::sqrt(variance)});
                     });
    shrink_patches(patches, filters_, layout_.side, flat_margin_, tile);
  }

 private:
  PatchLayout layout_;
  GroupFilters filters_;
  float flat_margin_;
};

Slice as_slice(const Matrix& plane) {
  return Slice(ConstView(plane[0], {plane.rows(), plane.columns()}, {0, plane.stride(), 1}));
}

/// The low band's noise: the smooth part of what coding at half size removes, enlarged.
Matrix low_band_noise(const Scale& coarse, float factor, const Tile& tile) {
  constexpr Index smoothing = 4;  // what the narrow filter and the enlarging read around a cell
  constexpr Index context = 12;   // what the patches read around those
  const Region cells = tile.region.halved();
  const Region outer = cells.grown(smoothing + context);
  const Region coded{context, context, cells.rows + 2 * smoothing, cells.columns + 2 * smoothing};
  Matrix half(outer.rows, outer.columns);
  Matrix pair(2, 2 * outer.columns);
  for (Index y = 0; y < outer.rows; ++y)
    read_halved(*tile.stack.middle, outer.top + y, outer.left, pair, half[y]);
  const auto variance_at = [&, full = variance_of(tile.noise, factor)](float y, float x) {
    return full(2 * (outer.top + y), 2 * (outer.left + x));
  };
  coarse.code(as_slice(half), coded, variance_at, tile);
  Bands& bands = tile.workspace.bands;
  Matrix removed(coded.rows, coded.columns);
  for (Index y = 0; y < coded.rows; ++y) {
    tile.workspace.composition.removed(coded.top + y, 0, removed[y]);
    bands.mark_padding(coded.top + y, coded.left, coded.columns, 0, removed[y]);
  }

  bands.split(as_slice(removed), Region{smoothing, smoothing, cells.rows, cells.columns}.grown(1));
  Matrix low(2 * cells.rows, 2 * cells.columns);
  std::vector<float> line(cells.columns + 2);
  for (Index y = 0; y < low.rows(); ++y) {
    const auto smooth = [&](Index row, Index x) {
      return bands.image(row, smoothing - 1)[x] - bands.high(row, smoothing - 1)[x];
    };
    const Index near = smoothing + y / 2;
    const Index far = y % 2 == 0 ? near - 1 : near + 1;
    for (Index x = 0; x < count_of(line); ++x)
      line[x] = (3 * smooth(near, x) + smooth(far, x)) / 16;
    for (Index x = 0; x < cells.columns; ++x) {
      low[y][2 * x] = 3 * line[x + 1] + line[x];
      low[y][2 * x + 1] = 3 * line[x + 1] + line[x + 2];
    }
  }
  return low;
}

class GroupedCoder final : public Coder {
 public:
  GroupedCoder(SharedDictionary dictionary, Preset preset)
      : dictionary_(std::move(dictionary)), efforts_(efforts[static_cast<int>(preset)]) {}

  Traits traits() const override {
    Traits traits;
    traits.grain = 0.17F;
    traits.shares_its_tiles = true;
    return traits;
  }

  Coding prepare(const Setting& setting, Team& team) const override {
    std::vector<Scale> scales;
    scales.emplace_back(*dictionary_, efforts_[0], *setting.spectrum, team);
    if (setting.cleans_low_band) {
      scales.emplace_back(*dictionary_, efforts_[1], setting.spectrum->halved(), team);
    }
    const auto factor = static_cast<float>(overstatement * setting.overstatement);
    return [scales = std::move(scales), factor](const Tile& tile) {
      const Region& region = tile.region;
      const Matrix low = tile.cleans_low_band ? low_band_noise(scales[1], factor, tile) : Matrix();
      scales[0].code(*tile.stack.middle, region, variance_of(tile.noise, factor), tile);
      std::array<float, Tiles::usual_side> detail{};
      for (Index y = region.top; y < region.bottom(); ++y) {
        tile.workspace.composition.removed(y, 0, detail.data());
        tile.sink(y,
                  {detail.data(), nullptr, tile.cleans_low_band ? low[y - region.top] : nullptr});
      }
    };
  }

 private:
  SharedDictionary dictionary_;
  std::array<Effort, 2> efforts_;
};

}  // namespace

std::unique_ptr<Coder> grouped_coder(const SharedDictionary& dictionary, const Options& options) {
  return std::make_unique<GroupedCoder>(dictionary, options.preset);
}

}  // namespace fdsc::detail

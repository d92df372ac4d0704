// The default: a small network rebuilds the bands, from the slice and its neighbours.
#include "coding/coder.hpp"

namespace fdsc::detail {
namespace {

void code(Preset preset, float overstatement, const Tile& tile) {
  const Shape slice = tile.stack.middle->shape();
  const Region around = tile.region.grown(kernels::band_halo).within(slice);
  const Slice noise(
      tile.workspace.remover.noise(preset, tile.stack, tile.noise, overstatement, around));
  Bands& bands = tile.workspace.bands;
  constexpr Index strip_rows = 32;
  const Index left = tile.region.left - around.left;
  for (Index top = tile.region.top; top < tile.region.bottom(); top += strip_rows) {
    const Index rows = std::min(strip_rows, tile.region.bottom() - top);
    bands.split(noise, {top - around.top, left, rows, tile.region.columns});
    for (Index y = top; y < top + rows; ++y) {
      const Index row = y - around.top;
      tile.sink(y, {bands.detail(row, left), bands.mid(row, left),
                    tile.cleans_low_band ? bands.low(row, left) : nullptr});
    }
  }
}

class LearnedCoder final : public Coder {
 public:
  explicit LearnedCoder(Preset preset) : preset_(preset) {}

  Traits traits() const override { return {Stack::reach, 512, false, 0.17F, true}; }

  Coding prepare(const Setting& setting, Team& /*team*/) const override {
    const auto of_sigma = static_cast<float>(std::sqrt(setting.overstatement));
    return [this, of_sigma](const Tile& tile) { code(preset_, of_sigma, tile); };
  }

 private:
  Preset preset_;
};

}  // namespace

std::unique_ptr<Coder> learned_coder(const Options& options) {
  return std::make_unique<LearnedCoder>(options.preset);
}

}  // namespace fdsc::detail

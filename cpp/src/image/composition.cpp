#include "image/composition.hpp"

#include <cmath>

#include "fdsc/steps.hpp"
#include "image/slice.hpp"
#include "support/checks.hpp"
#include "support/team.hpp"
#include "support/views.hpp"

namespace fdsc {
namespace detail {

void Composition::Axis::lay_out(const PatchLayout& layout, const float* window, Index length,
                                Index begin, Index end) {
  // The outermost pixels of a tapered patch are not worth coding it for at the slice's border.
  const Index overhang = layout.overhang ? layout.side / 2 : 0;
  const Index last = std::max(length - layout.side + overhang + layout.step - 1, -overhang);
  const Index skipped = std::max<Index>(begin - layout.side + 1 + overhang, 0);
  origins.clear();
  for (Index origin = round_up(skipped, layout.step) - overhang; origin < end && origin <= last;
       origin += layout.step) {
    origins.push_back(origin);
  }
  weights.assign(origins.back() - origins.front() + layout.side, 0);
  for (const Index origin : origins) {
    for (Index i = 0; i < layout.side; ++i) weights[origin - origins.front() + i] += window[i];
  }
}

void Composition::begin(const PatchLayout& layout, Shape shape, const Region& tile) {
  const Index side = layout.side;
  std::vector<float> line(side);
  for (Index i = 0; i < side; ++i) {
    const float u = static_cast<float>(2 * i + 1 - side) / std::max<Index>(side - 1, 1);
    line[i] = std::exp(-layout.taper * u * u);
  }
  window_.assign(side * padded(side) + kernels::width, 0);  // add_unchanged() reads past it
  for (Index i = 0; i < side * side; ++i) {
    window_[i / side * padded(side) + i % side] = line[i / side] * line[i % side];
  }
  down_.lay_out(layout, line.data(), shape.rows, tile.top, tile.bottom());
  across_.lay_out(layout, line.data(), shape.columns, tile.left, tile.right());
  tile_ = tile;
  region_ = {tops().front(), lefts().front(), count_of(down_.weights), count_of(across_.weights)};
  sum_.window = window_.data();
  sum_.side = side;
}

void Composition::clear(const float* noisy, Index stride) {
  sums_.assign(region_.rows * stride + kernels::width, 0);
  sum_.detail = noisy;
  sum_.sums = sums_.data();
  sum_.stride = stride;
}

void Composition::removed(Index y, float eta, float* out) const {
  const Index column = tile_.left - region_.left;
  const Index start = (y - region_.top) * sum_.stride + column;
  const float row_weight = down_.weights[y - region_.top];
  const float* column_weights = across_.weights.data() + column;
  const float* sums = sum_.sums + start;
  const float* noisy = sum_.detail + start;
  for (Index x = 0; x < tile_.columns; ++x) {
    const float weight = row_weight * column_weights[x];
    out[x] = -(sums[x] - weight * noisy[x]) / (eta + weight);
  }
}

}  // namespace detail

void compose(ConstView patches, ConstView image, double eta, View output,
             const Execution& execution) {
  using namespace detail;
  require_matrix("patches", patches);
  require_slices("image", image);
  require(image.shape.slices == 1, "image must be one slice");
  require_shape("output", output, image.shape);
  require_at_least_zero("eta", eta);
  const Shape shape = image.shape;
  const Index side = std::lround(std::sqrt(patches.shape.columns));
  require(side * side == patches.shape.columns, "patches must be square");
  require(side <= std::min(shape.rows, shape.columns), "patches must fit inside the image");
  const Index across = shape.columns - side + 1;
  const Index positions = (shape.rows - side + 1) * across;
  if (patches.shape.rows != positions) {
    throw InvalidArgument("patches must be " + std::to_string(positions) +
                          ", one for each position in the image, not " +
                          std::to_string(patches.shape.rows));
  }

  StableInputs stable({output});
  const Slice slice(stable.of(image));
  const Tiles tiles(shape);
  Team team(execution);
  const auto compose_tile = [&](Index task, int /*worker*/) {
    const Region tile = tiles[task];
    Composition composition;
    composition.begin({side}, shape, tile);
    const Region& region = composition.region();
    Matrix noisy(region.rows + 1, region.columns + kernels::width);
    require(slice.read(region, noisy[0], noisy.stride()), "image must be finite");
    composition.clear(noisy[0], noisy.stride());
    Buffer<float> values(std::max(side * side + kernels::width, tile.columns));
    for (const Index top : composition.tops()) {
      for (const Index left : composition.lefts()) {
        require(kernels::active().load_row(row_of(patches, top * across + left, 0), side * side,
                                           slice.units(), values.data()),
                "patches must be finite");
        composition.add(top, left, values.data());
      }
    }
    for (Index y = tile.top; y < tile.bottom(); ++y) {
      composition.removed(y, static_cast<float>(eta), values.data());
      for (Index x = 0; x < tile.columns; ++x) values[x] = -values[x];
      slice.write_changed(y, tile.left, tile.columns, values.data(), output);
    }
  };
  team.run(tiles.count(), compose_tile, 1);
  team.finish();
}

}  // namespace fdsc

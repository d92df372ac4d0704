#include "image/bands.hpp"

#include <cstring>

#include "fdsc/steps.hpp"
#include "support/checks.hpp"
#include "support/team.hpp"
#include "support/views.hpp"

namespace fdsc {
namespace detail {

void Bands::split(const Slice& slice, const Region& region) {
  read(slice, region, kernels::band_halo);
  kernels::active().split_bands(planes_);
}

void Bands::split_for_networks(const Slice& slice, const Region& region) {
  read(slice, region, kernels::network_band_halo);
  kernels::active().split_network_bands(planes_);
}

void Bands::read(const Slice& slice, const Region& region, Index halo) {
  const Region outer = region.grown(halo);
  // The kernels run up to a vector past each row, and past the last.
  const Index stride = padded(outer.columns);
  const Index size = (outer.rows + 2) * stride;
  float* image = room(storage_, 6 * size);
  const auto plane = [&](Index number) { return image + number * size; };
  region_ = region;
  halo_ = halo;
  planes_ = {image,    plane(1), plane(2), plane(3),    plane(4),
             plane(5), plane(3), stride,   region.rows, region.columns};
  whole_ = slice.read(outer, image, stride);
  if (!whole_) fill_(image, stride, outer.rows, outer.columns);
}

Index Bands::count_padding(const Region& part) const {
  if (whole_) return 0;
  int count = 0;
  for (Index y = part.top; y < part.bottom(); ++y) {
    const std::uint8_t* flags = padding(y, part.left);
    for (Index x = 0; x < part.columns; ++x) count += flags[x];
  }
  return count;
}

std::pair<Index, Index> Bands::data_columns(Index top, Index rows) const {
  if (whole_) return {region_.left, region_.right()};
  Index begin = region_.columns;
  Index end = 0;
  for (Index y = top; y < top + rows; ++y) {
    const std::uint8_t* flags = padding(y, region_.left);
    const void* first = std::memchr(flags, 0, region_.columns);
    if (first == nullptr) continue;
    begin = std::min(begin, static_cast<const std::uint8_t*>(first) - flags);
    for (Index x = region_.columns; x > end; --x) {
      if (flags[x - 1] == 0) end = x;
    }
  }
  return {region_.left + begin, region_.left + end};
}

void Bands::mark_padding(Index y, Index x, Index count, float mark, float* values) const {
  if (whole_) return;
  const std::uint8_t* flags = padding(y, x);
  for (Index i = 0; i < count; ++i) values[i] = flags[i] != 0 ? mark : values[i];
}

}  // namespace detail

void decompose(ConstView image, View low, View mid, View high, const Execution& execution) {
  using namespace detail;
  require_slices("image", image);
  require_shape("low", low, image.shape);
  require_shape("mid", mid, image.shape);
  require_shape("high", high, image.shape);
  StableInputs stable({low, mid, high});
  const ConstView input = stable.of(image);

  // Strips of whole rows read and write memory in order.
  constexpr Index strip_rows = 32;
  const Index strips = divide_up(image.shape.rows, strip_rows);
  const Index columns = image.shape.columns;
  Team team(execution);
  std::vector<Bands> workspaces(team.size());
  const auto split_strip = [&](Index task, int worker) {
    const Index slice = task / strips;
    const Index top = task % strips * strip_rows;
    const Region strip{top, 0, std::min(strip_rows, image.shape.rows - top), columns};
    Bands& bands = workspaces[worker];
    bands.split(Slice(slices_of(input, slice)), strip);
    const kernels::BandPlanes& planes = bands.planes();
    for (const auto& [plane, output] :
         {std::pair{planes.low, low}, {planes.mid, mid}, {planes.high, high}}) {
      for (Index y = top; y < strip.bottom(); ++y) {
        float* row = plane + bands.offset(y, 0);
        bands.mark_padding(y, 0, columns, std::numeric_limits<float>::quiet_NaN(), row);
        store_values(row, columns, 1, slices_of(output, slice), y, 0);
      }
    }
  };
  team.run(image.shape.slices * strips, split_strip, 1);
  team.finish();
}

}  // namespace fdsc

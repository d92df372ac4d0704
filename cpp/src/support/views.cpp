#include "support/views.hpp"

#include <algorithm>
#include <functional>
#include <type_traits>
#include <utility>

#include "support/matrix.hpp"

namespace fdsc::detail {
namespace {

/// The lowest address of a view, and the one past its highest.
std::pair<const void*, const void*> extent(const ConstView& view) {
  Index lowest = 0;
  Index highest = 0;
  for (const Index span :
       {(view.shape.slices - 1) * view.strides.slice, (view.shape.rows - 1) * view.strides.row,
        (view.shape.columns - 1) * view.strides.column}) {
    (span < 0 ? lowest : highest) += span;
  }
  return {address(view, lowest), address(view, highest + 1)};
}

bool overlap(const ConstView& first, const ConstView& second) {
  const auto [first_begin, first_end] = extent(first);
  const auto [second_begin, second_end] = extent(second);
  const std::less<> before;
  return before(first_begin, second_end) && before(second_begin, first_end);
}

}  // namespace

ConstView StableInputs::of(const ConstView& input) {
  const auto reaches_it = [&](const View& output) { return overlap(input, output); };
  if (std::none_of(outputs_.begin(), outputs_.end(), reaches_it)) return input;
  const Shape shape = input.shape;
  return with_samples(input, [&](auto* samples) -> ConstView {
    using Sample = std::decay_t<decltype(*samples)>;
    const Index bytes = shape.slices * shape.rows * shape.columns * Index{sizeof(Sample)};
    auto* copy =
        reinterpret_cast<Sample*>(copies_.emplace_back(divide_up(bytes, sizeof(double))).data());
    for (Index row = 0; row < shape.slices * shape.rows; ++row) {
      copy_row(slices_of(input, row / shape.rows), row % shape.rows, copy + row * shape.columns);
    }
    return {copy, shape};
  });
}

Image StableInputs::of(Image image) {
  image.pixels = of(image.pixels);
  if (image.mask.data != nullptr) image.mask = of(image.mask);
  if (auto* map = std::get_if<ConstView>(&image.noise_level)) *map = of(*map);
  return image;
}

}  // namespace fdsc::detail

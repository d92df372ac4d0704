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

}  // namespace

StableInput::StableInput(const ConstView& input, const ConstView& output) : view_(input) {
  const auto [input_begin, input_end] = extent(input);
  const auto [output_begin, output_end] = extent(output);
  const std::less<> before;
  if (!before(input_begin, output_end) || !before(output_begin, input_end)) return;

  const Shape shape = input.shape;
  view_ = with_samples(input, [&](auto* samples) -> ConstView {
    using Sample = std::decay_t<decltype(*samples)>;
    const Index bytes = shape.slices * shape.rows * shape.columns * Index{sizeof(Sample)};
    storage_.resize(divide_up(bytes, sizeof(double)));
    auto* copy = reinterpret_cast<Sample*>(storage_.data());
    for (Index row = 0; row < shape.slices * shape.rows; ++row) {
      copy_row(slices_of(input, row / shape.rows), row % shape.rows, copy + row * shape.columns);
    }
    return {copy, shape};
  });
}

}  // namespace fdsc::detail

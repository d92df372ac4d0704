// Reaching into the caller's memory.
#pragma once

#include <cstdint>
#include <vector>

#include "fdsc/view.hpp"
#include "kernels/kernels.hpp"

namespace fdsc::detail {

/// Calls `visit` with a pointer of the view's own sample type.
template <class Visit>
auto with_samples(const ConstView& view, Visit visit) {
  switch (view.type) {
    case SampleType::float64:
      return visit(static_cast<const double*>(view.data));
    case SampleType::int16:
      return visit(static_cast<const std::int16_t*>(view.data));
    case SampleType::uint16:
      return visit(static_cast<const std::uint16_t*>(view.data));
    case SampleType::uint8:
      return visit(static_cast<const std::uint8_t*>(view.data));
    default:
      return visit(static_cast<const float*>(view.data));
  }
}

/// The address of the sample that lies `offset` samples from the view's first.
inline void* address(const ConstView& view, Index offset) {
  if (view.data == nullptr) return nullptr;
  return const_cast<void*>(
      with_samples(view, [=](auto* samples) -> const void* { return samples + offset; }));
}

template <class Void>
BasicView<Void> slices_of(BasicView<Void> view, Index first, Index count = 1) {
  view.data = address(view, first * view.strides.slice);
  view.shape.slices = count;
  return view;
}

inline kernels::SampleRow row_of(const ConstView& view, Index y, Index x) {
  return {address(view, y * view.strides.row + x * view.strides.column), view.type,
          view.strides.column};
}

/// Writes `scale` times some values from (y, x) on, rounded and clamped to the view's type.
inline void store_values(const float* values, Index count, double scale, const View& view, Index y,
                         Index x) {
  kernels::active().store_row({}, values, scale, count, row_of(view, y, x));
}

inline double sample_at(const ConstView& view, Index y, Index x) {
  const Index offset = y * view.strides.row + x * view.strides.column;
  return with_samples(view, [=](auto* samples) -> double { return samples[offset]; });
}

template <class Real>
void copy_row(const ConstView& view, Index y, Real* out) {
  with_samples(view, [&](auto* samples) {
    const auto* row = samples + y * view.strides.row;
    for (Index x = 0; x < view.shape.columns; ++x) out[x] = row[x * view.strides.column];
  });
}

/// The index that a symmetric extension of 0..size-1 shows at `index`.
inline Index mirrored(Index index, Index size) {
  if (index >= 0 && index < size) return index;
  if (index >= -size && index < 2 * size) return (index < 0 ? 0 : 2 * size) - 1 - index;
  // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): no slice is empty
  const Index phase = (index % (2 * size) + 2 * size) % (2 * size);
  return phase < size ? phase : 2 * size - 1 - phase;
}

/// Makes inputs that writing some outputs leaves alone: a view itself or, if they overlap, a copy
/// that lasts as long as this does.
class StableInputs {
 public:
  explicit StableInputs(std::vector<View> outputs) : outputs_(std::move(outputs)) {}

  ConstView of(const ConstView& input);
  Image of(Image image);

 private:
  std::vector<View> outputs_;
  std::vector<std::vector<double>> copies_;
};

}  // namespace fdsc::detail

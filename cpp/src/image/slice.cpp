#include "image/slice.hpp"

#include <cmath>
#include <optional>

#include "support/statistics.hpp"
#include "support/views.hpp"

namespace fdsc::detail {
namespace {

constexpr float missing = std::numeric_limits<float>::quiet_NaN();

/// How many samples equal `value`, from (y, x) on in steps of (down, across).
Index run_length(const ConstView& view, double value, Index y, Index x, Index down, Index across,
                 Index limit) {
  return with_samples(view, [&](auto* samples) {
    const auto* start = samples + y * view.strides.row + x * view.strides.column;
    const Index step = down * view.strides.row + across * view.strides.column;
    Index length = 0;
    while (length < limit && start[length * step] == value) ++length;
    return length;
  });
}

/// A tile's rows are too short for the processor to guess the next one.
constexpr Index rows_ahead = 6;

// Inlined, or GCC drops it as a function without an effect.
[[gnu::always_inline]] inline void prefetch(const ConstView& view, Index y, Index begin,
                                            Index end) {
  constexpr Index cache_line = 64;
  if (view.strides.column != 1) return;
  const auto* first = static_cast<const char*>(row_of(view, y, begin).data);
  const Index bytes = static_cast<const char*>(row_of(view, y, end).data) - first;
  for (Index i = 0; i < bytes; i += cache_line) __builtin_prefetch(first + i);
}

/// A value that fills a corner for longer than noise would.
std::optional<double> corner_constant(const ConstView& view) {
  constexpr Index shortest_run = 16;  // along the two edges together
  const Shape shape = view.shape;
  for (const Index y : {Index{0}, shape.rows - 1}) {
    for (const Index x : {Index{0}, shape.columns - 1}) {
      const double value = sample_at(view, y, x);
      const Index run = run_length(view, value, y, x, y == 0 ? 1 : -1, 0, shape.rows) +
                        run_length(view, value, y, x, 0, x == 0 ? 1 : -1, shape.columns);
      if (run >= shortest_run) return value;
    }
  }
  return std::nullopt;
}

}  // namespace

Slice::Slice(const Image& image, Index index)
    : pixels_(slices_of(image.pixels, index)), mask_(slices_of(image.mask, index)) {
  if (mask_.data == nullptr) find_undeclared_padding();
  choose_units();
}

Slice Slice::in_units(const kernels::Units& units) const {
  Slice other = *this;
  other.units_ = units;
  return other;
}

void Slice::find_undeclared_padding() {
  const std::optional<double> value = corner_constant(pixels_);
  if (!value) return;
  const Index columns = shape().columns;
  for (Index y = 0; y < shape().rows; ++y) {
    const Index begin = run_length(pixels_, *value, y, 0, 0, 1, columns);
    const Index trailing = run_length(pixels_, *value, y, columns - 1, 0, -1, columns - begin);
    data_spans_.push_back({begin, columns - trailing});
  }
}

void Slice::choose_units() {
  constexpr Index samples_a_side = 16;
  constexpr float sentinel = 1e9F;  // so far outside the slice's spread, a value is no measurement
  std::vector<double> values;
  const std::vector<Index> columns = spread_evenly(shape().columns, samples_a_side);
  for (const Index y : spread_evenly(shape().rows, samples_a_side)) {
    for (const Index x : columns) {
      if (is_data(y, x)) values.push_back(sample_at(pixels_, y, x));
    }
  }
  units_.limit = sentinel;
  if (values.empty()) return;
  units_.offset = quantile(values, 0.5);
  for (double& value : values) value = std::abs(value - units_.offset);
  const double spread = quantile(values, 0.98);
  const int widest = pixels_.type == SampleType::float64 ? 1000 : 120;
  // A power of two changes no digit.
  if (spread > 0) units_.scale = std::ldexp(1.0, -std::clamp(std::ilogb(spread), -widest, widest));
}

bool Slice::is_data(Index y, Index x) const {
  if (mask_.data != nullptr && sample_at(mask_, y, x) == 0) return false;
  if (!data_spans_.empty() && (x < data_spans_[y].begin || x >= data_spans_[y].end)) return false;
  return std::isfinite(sample_at(pixels_, y, x));
}

bool Slice::read_inside(Index y, Index x, Index count, float* out) const {
  bool whole = kernels::active().load_row(row_of(pixels_, y, x), count, units_, out);
  if (!data_spans_.empty()) {
    const Index begin = std::clamp<Index>(data_spans_[y].begin - x, 0, count);
    const Index end = std::clamp<Index>(data_spans_[y].end - x, 0, count);
    std::fill(out, out + begin, missing);
    std::fill(out + end, out + count, missing);
    whole = whole && end - begin == count;
  }
  if (mask_.data != nullptr) {
    const auto* mask = static_cast<const std::uint8_t*>(row_of(mask_, y, x).data);
    for (Index i = 0; i < count; ++i) {
      if (mask[i * mask_.strides.column] != 0) continue;
      out[i] = missing;
      whole = false;
    }
  }
  return whole;
}

bool Slice::read(const Region& region, float* out, Index stride) const {
  const Index columns = shape().columns;
  const Index begin = std::max<Index>(region.left, 0);
  const Index end = std::min(region.right(), columns);
  // Where each column outside the slice finds its mirror image: nearly always within the region.
  std::vector<std::pair<Index, Index>> reflections;
  for (Index x = region.left; x < begin; ++x) reflections.emplace_back(x, mirrored(x, columns));
  for (Index x = end; x < region.right(); ++x) reflections.emplace_back(x, mirrored(x, columns));

  bool whole = true;
  for (Index row = 0; row < region.rows; ++row, out += stride) {
    const Index y = mirrored(region.top + row, shape().rows);
    prefetch(pixels_, std::min(y + rows_ahead, shape().rows - 1), begin, end);
    whole &= read_inside(y, begin, end - begin, out + (begin - region.left));
    for (const auto& [x, source] : reflections) {
      if (source >= begin && source < end) {
        out[x - region.left] = out[source - region.left];
      } else {
        whole &= read_inside(y, source, 1, out + (x - region.left));
      }
    }
  }
  return whole;
}

void Slice::write_changed(Index y, Index x, Index count, const float* change,
                          const View& output) const {
  kernels::active().store_row(row_of(pixels_, y, x), change, 1 / units_.scale, count,
                              row_of(output, y, x));
}

}  // namespace fdsc::detail

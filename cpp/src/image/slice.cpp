#include "image/slice.hpp"

#include <cmath>
#include <optional>

#include "fdsc/steps.hpp"
#include "support/checks.hpp"
#include "support/statistics.hpp"
#include "support/team.hpp"
#include "support/views.hpp"

namespace fdsc {
namespace detail {
namespace {

constexpr float missing = std::numeric_limits<float>::quiet_NaN();

/// How many samples equal `value`, from (y, x) on in steps of (down, across).
Index run_length(const ConstView& view, double value, Index y, Index x, Index down, Index across,
                 Index limit) {
  return with_samples(view, [&](auto* samples) {
    const auto* start = samples + y * view.strides.row + x * view.strides.column;
    const Index step = down * view.strides.row + across * view.strides.column;
    const auto sample = static_cast<std::decay_t<decltype(*start)>>(value);
    constexpr Index chunk = 16;
    const auto is_constant = [sample](const auto* first) {
      int equal = 0;
#pragma GCC unroll 1  // so that it is vectorised
      for (Index i = 0; i < chunk; ++i) equal += first[i] == sample ? 1 : 0;
      return equal == chunk;
    };
    Index length = 0;
    while (std::abs(step) == 1 && length + chunk <= limit &&
           is_constant(step > 0 ? start + length : start - length - (chunk - 1))) {
      length += chunk;
    }
    while (length < limit && start[length * step] == sample) ++length;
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

/// A repeated value that lies well beyond all the others fills padding wherever it occurs. It is
/// taken out of `values`.
std::optional<double> take_fill_value(std::vector<double>& values, std::optional<double> corner) {
  constexpr double least_gap = 0.25;  // of the others' spread
  constexpr Index fewest_others = 16;
  if (values.empty()) return std::nullopt;
  const auto [least, most] = std::minmax_element(values.begin(), values.end());
  for (const double value : {*least, *most, corner.value_or(*least)}) {
    std::vector<double> others = values;
    others.erase(std::remove(others.begin(), others.end(), value), others.end());
    const bool repeated = value == corner || count_of(values) - count_of(others) > 1;
    if (!repeated || count_of(others) < fewest_others) continue;
    const auto [lowest, highest] = std::minmax_element(others.begin(), others.end());
    const double spread = quantile(others, 0.95) - quantile(others, 0.05);
    if (spread > 0 && std::max(*lowest - value, value - *highest) > least_gap * spread) {
      values = std::move(others);
      return value;
    }
  }
  return std::nullopt;
}

}  // namespace

Slice::Slice(const Image& image, Index index)
    : pixels_(slices_of(image.pixels, index)), mask_(slices_of(image.mask, index)) {
  const bool undeclared = mask_.data == nullptr;
  const std::optional<double> corner = undeclared ? corner_constant(pixels_) : std::nullopt;
  if (corner) find_data_spans(*corner);
  std::vector<double> values = sample_values();
  if (undeclared) fill_value_ = take_fill_value(values, corner);
  choose_units(std::move(values));
}

Slice Slice::in_units(const kernels::Units& units) const {
  Slice other = *this;
  other.units_ = units;
  return other;
}

Slice Slice::in_exact_units() const {
  const double scaled = spread_ * units_.scale;  // from 1 to 2, unless the scale had to be held
  return scaled >= 1 && scaled < 2 ? in_units({units_.offset, 1 / spread_, units_.limit}) : *this;
}

void Slice::find_data_spans(double value) {
  const Index columns = shape().columns;
  for (Index y = 0; y < shape().rows; ++y) {
    const Index begin = run_length(pixels_, value, y, 0, 0, 1, columns);
    const Index trailing = run_length(pixels_, value, y, columns - 1, 0, -1, columns - begin);
    data_spans_.push_back({begin, columns - trailing});
  }
}

/// The data on a coarse grid, which is made finer if it misses a small object.
std::vector<double> Slice::sample_values() const {
  constexpr Index enough = 16;
  std::vector<double> values;
  for (Index side = 16;; side *= 4) {
    const std::vector<Index> columns = spread_evenly(shape().columns, side);
    for (const Index y : spread_evenly(shape().rows, side)) {
      for (const Index x : columns) {
        if (is_data(y, x)) values.push_back(sample_at(pixels_, y, x));
      }
    }
    if (count_of(values) >= enough || side >= std::max(shape().rows, shape().columns))
      return values;
    values.clear();
  }
}

void Slice::choose_units(std::vector<double> values) {
  constexpr float sentinel = 1e9F;  // so far outside the slice's spread, a value is no measurement
  units_.limit = sentinel;
  if (values.empty()) return;
  units_.offset = quantile(values, 0.5);
  for (double& value : values) value = std::abs(value - units_.offset);
  spread_ = quantile(values, 0.98);
  const int widest = pixels_.type == SampleType::float64 ? 1000 : 120;
  // A power of two changes no digit.
  if (spread_ > 0)
    units_.scale = std::ldexp(1.0, -std::clamp(std::ilogb(spread_), -widest, widest));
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
  if (fill_value_) {
    const double fill = *fill_value_;
    const kernels::SampleRow row = row_of(pixels_, y, x);
    const auto mark = [&](auto* type) {
      const auto* samples = static_cast<decltype(type)>(row.data);
      const auto value = static_cast<std::decay_t<decltype(*type)>>(fill);
      int found = 0;
      for (Index i = 0; i < count; ++i) {
        const bool filled = samples[i * row.stride] == value;
        found |= filled ? 1 : 0;
        out[i] = filled ? missing : out[i];
      }
      return found != 0;
    };
    if (with_samples(pixels_, mark)) whole = false;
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
  const Index end = std::max(std::min(region.right(), columns), begin);
  bool whole = true;
  for (Index row = 0; row < region.rows; ++row, out += stride) {
    const Index y = mirrored(region.top + row, shape().rows);
    prefetch(pixels_, std::min(y + rows_ahead, shape().rows - 1), begin, end);
    if (begin < end) whole &= read_inside(y, begin, end - begin, out + (begin - region.left));
    const auto reflect = [&](Index x) {
      const Index source = mirrored(x, columns);  // nearly always within the region
      if (source >= begin && source < end) {
        out[x - region.left] = out[source - region.left];
      } else {
        whole &= read_inside(y, source, 1, out + (x - region.left));
      }
    };
    for (Index x = region.left; x < begin; ++x) reflect(x);
    for (Index x = end; x < region.right(); ++x) reflect(x);
  }
  return whole;
}

bool Slice::has_data(const Region& region) const {
  std::vector<float> row(region.columns);
  for (Index y = region.top; y < region.bottom(); ++y) {
    if (read_inside(y, region.left, region.columns, row.data())) return true;
    if (!std::all_of(row.begin(), row.end(), [](float value) { return std::isnan(value); })) {
      return true;
    }
  }
  return false;
}

void Slice::copy(const Region& region, const View& output) const {
  const std::vector<float> no_change(region.columns);
  for (Index y = region.top; y < region.bottom(); ++y) {
    write_changed(y, region.left, region.columns, no_change.data(), output);
  }
}

void Slice::write_changed(Index y, Index x, Index count, const float* change,
                          const View& output) const {
  // With a float's digits its products are exact, so it cannot matter where the compiler fuses
  // them.
  int exponent = 0;
  const auto digits = static_cast<float>(std::frexp(1 / units_.scale, &exponent));
  kernels::active().store_row(row_of(pixels_, y, x), change, std::ldexp(double{digits}, exponent),
                              count, row_of(output, y, x));
}

void read_halved(const Slice& slice, Index y, Index x, Matrix& pair, float* out) {
  slice.read({2 * y, 2 * x, 2, pair.columns()}, pair[0], pair.stride());
  const float* upper = pair[0];
  const float* lower = pair[1];
  for (Index i = 0; i < pair.columns() / 2; ++i) {
    out[i] = (upper[2 * i] + lower[2 * i] + (upper[2 * i + 1] + lower[2 * i + 1])) / 4;
  }
}

}  // namespace detail

void find_data(const Image& image, View mask, const Execution& execution) {
  using namespace detail;
  require_image(image);
  const Shape shape = image.pixels.shape;
  require_shape("mask", mask, shape);
  Team team(execution);
  const auto mark_slice = [&](Index z, int /*worker*/) {
    const Slice slice(image, z);
    std::vector<float> row(shape.columns);
    for (Index y = 0; y < shape.rows; ++y) {
      slice.read({y, 0, 1, shape.columns}, row.data(), 0);
      for (float& value : row) value = std::isnan(value) ? 0 : 1;
      store_values(row.data(), shape.columns, 1, slices_of(mask, z), y, 0);
    }
  };
  team.run(shape.slices, mark_slice, 1);
  team.finish();
}

}  // namespace fdsc

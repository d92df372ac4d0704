#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <variant>

namespace fdsc {

using Index = std::ptrdiff_t;

/// Larger slices are refused.
constexpr Index max_side = 32768;
constexpr Index max_slice_pixels = Index{1} << 28;

enum class SampleType { float32, float64, int16, uint16, uint8 };

constexpr SampleType sample_type(const float*) { return SampleType::float32; }
constexpr SampleType sample_type(const double*) { return SampleType::float64; }
constexpr SampleType sample_type(const std::int16_t*) { return SampleType::int16; }
constexpr SampleType sample_type(const std::uint16_t*) { return SampleType::uint16; }
constexpr SampleType sample_type(const std::uint8_t*) { return SampleType::uint8; }

struct Shape {
  Index slices = 0;
  Index rows = 0;
  Index columns = 0;

  constexpr Shape() = default;
  constexpr Shape(Index height, Index width) : Shape(1, height, width) {}
  constexpr Shape(Index depth, Index height, Index width)
      : slices(depth), rows(height), columns(width) {}
};

/// Steps between neighbours, in samples. They may be negative.
struct Strides {
  Index slice = 0;
  Index row = 0;
  Index column = 0;
};

/// A slice or a stack of slices in the caller's memory. `data` points at sample (0, 0, 0).
template <class Void>
struct BasicView {
  Void* data = nullptr;
  SampleType type = SampleType::float32;
  Shape shape;
  Strides strides;

  BasicView() = default;

  template <class Sample>
  BasicView(Sample* samples, Shape extent, Strides steps)
      : data(samples), type(sample_type(samples)), shape(extent), strides(steps) {}

  /// Contiguous samples, row after row.
  template <class Sample>
  BasicView(Sample* samples, Shape extent)
      : BasicView(samples, extent, {extent.rows * extent.columns, extent.columns, 1}) {}

  /// A writable view also serves as a read-only one.
  template <class Other, class = std::enable_if_t<std::is_convertible_v<Other*, Void*>>>
  BasicView(const BasicView<Other>& other)
      : data(other.data), type(other.type), shape(other.shape), strides(other.strides) {}
};

using View = BasicView<void>;
using ConstView = BasicView<const void>;

/// Slices, with what is known of them. NaN and infinite pixels are always padding.
struct Image {
  ConstView pixels;
  /// uint8, of the pixels' shape, zero at padding. Without it, a constant that fills a corner and
  /// runs in from the ends of the rows is taken for padding.
  ConstView mask;
  /// In any one unit. Give them only for a regular stack of different places: where the slices are
  /// at most 10 pixels apart, each is then denoised with its neighbours.
  double slice_spacing = 0;
  double pixel_spacing = 0;
  /// The noise's standard deviation, if it is known: one number, or a map of the pixels' shape with
  /// 0 or NaN where nothing is to be removed. Only the denoiser reads it.
  std::variant<std::monostate, double, ConstView> noise_level;

  Image() = default;

  template <class Void>
  Image(const BasicView<Void>& view) : pixels(view) {}
};

}  // namespace fdsc

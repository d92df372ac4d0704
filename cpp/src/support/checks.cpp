#include "support/checks.hpp"

#include <cmath>
#include <limits>
#include <sstream>
#include <vector>

#include "support/views.hpp"

namespace fdsc::detail {
namespace {

std::ostream& operator<<(std::ostream& out, Shape shape) {
  return out << '(' << shape.slices << ", " << shape.rows << ", " << shape.columns << ')';
}

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  std::ostringstream message;
  message.imbue(std::locale::classic());
  (message << ... << parts);
  throw InvalidArgument(message.str());
}

void require_samples(const char* name, const ConstView& view) {
  if (view.data == nullptr) refuse(name, " has no data");
  if (view.type < SampleType::float32 || view.type > SampleType::uint8) {
    refuse(name, " has an unknown sample type");
  }
}

}  // namespace

void require(bool condition, const char* message) {
  if (!condition) refuse(message);
}

void require_between(const char* name, double value, double lowest, double highest) {
  if (std::isnan(value) || value < lowest || value > highest) {
    refuse(name, " must be from ", lowest, " to ", highest, ", not ", value);
  }
}

void require_at_least_zero(const char* name, double value) {
  if (!std::isfinite(value) || value < 0) {
    refuse(name, " must be finite and at least 0, not ", value);
  }
}

void require_water(std::optional<double> water) {
  if (water && (!std::isfinite(*water) || *water <= 0)) {
    refuse("water must be finite and above 0, not ", *water);
  }
}

void require_similarity(double similarity) {
  if (std::isnan(similarity) || similarity <= 0 || similarity > 1) {
    refuse("similarity must be above 0 and at most 1, not ", similarity);
  }
}

void require_slices(const char* name, const ConstView& view) {
  const Shape shape = view.shape;
  if (shape.slices < 1 || shape.rows < 1 || shape.columns < 1) {
    refuse(name, " is empty: its shape is ", shape);
  }
  if (shape.rows > max_side || shape.columns > max_side ||
      shape.rows * shape.columns > max_slice_pixels) {
    refuse(name, " has shape ", shape, "; the limit is ", max_side, " pixels a side and ",
           max_slice_pixels, " a slice");
  }
  require_samples(name, view);
}

void require_image(const Image& image) {
  require_slices("image", image.pixels);
  require_at_least_zero("slice_spacing", image.slice_spacing);
  require_at_least_zero("pixel_spacing", image.pixel_spacing);
  if (image.mask.data == nullptr) return;
  require_shape("mask", image.mask, image.pixels.shape);
  require(image.mask.type == SampleType::uint8, "mask must be uint8");
}

void require_noise_level(const Image& image) {
  if (const auto* sigma = std::get_if<double>(&image.noise_level)) {
    require_at_least_zero("noise_level", *sigma);
  }
  const auto* map = std::get_if<ConstView>(&image.noise_level);
  if (map == nullptr) return;
  require_shape("noise_level", *map, image.pixels.shape);
  std::vector<double> row(map->shape.columns);
  for (Index z = 0; z < (map->strides.slice == 0 ? 1 : map->shape.slices); ++z) {
    for (Index y = 0; y < map->shape.rows; ++y) {
      copy_row(slices_of(*map, z), y, row.data());
      for (const double sigma : row) {
        if (sigma < 0 || std::isinf(sigma)) require_at_least_zero("noise_level", sigma);
      }
    }
  }
}

void require_shape(const char* name, const ConstView& view, Shape shape) {
  if (view.shape.slices != shape.slices || view.shape.rows != shape.rows ||
      view.shape.columns != shape.columns) {
    refuse(name, " must have shape ", shape, ", not ", view.shape);
  }
  require_samples(name, view);
}

void require_matrix(const char* name, const ConstView& view) {
  constexpr Index max_length = 65536;  // keeps the sums of 8-bit screening within 32 bits
  const Shape shape = view.shape;
  if (shape.slices != 1 || shape.rows < 0 || shape.columns < 1 || shape.columns > max_length ||
      shape.rows > std::numeric_limits<std::int32_t>::max()) {
    refuse(name, " must be a matrix with 1 to ", max_length, " columns, not of shape ", shape);
  }
  if (shape.rows > 0) require_samples(name, view);
}

}  // namespace fdsc::detail

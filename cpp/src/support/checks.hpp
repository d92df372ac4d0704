// Checks on arguments. Each throws InvalidArgument with the argument's name.
#pragma once

#include <optional>
#include <string>

#include "fdsc/errors.hpp"
#include "fdsc/view.hpp"

namespace fdsc::detail {

void require(bool condition, const char* message);
void require_between(const char* name, double value, double lowest, double highest);
void require_at_least_zero(const char* name, double value);
void require_water(std::optional<double> water);
void require_similarity(double similarity);

/// Not empty, and within the size limits.
void require_slices(const char* name, const ConstView& view);
void require_image(const Image& image);
void require_noise_level(const Image& image);
void require_shape(const char* name, const ConstView& view, Shape shape);
/// One slice, with any number of rows.
void require_matrix(const char* name, const ConstView& view);

}  // namespace fdsc::detail

#pragma once

#include "image/slice.hpp"

namespace fdsc::detail {

/// Two slices clearly show different things if they have structure above the noise, and hardly any
/// of it in the same places. Returns the sigma, in the image's units, below which they do.
double sigma_to_tell_apart(const Slice& slice, const Slice& other);

}  // namespace fdsc::detail

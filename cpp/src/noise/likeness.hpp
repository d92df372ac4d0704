#pragma once

#include "image/slice.hpp"

namespace fdsc::detail {

/// Whether two slices, in the same units, clearly show different things: they have structure above
/// the noise, and hardly any of it in the same places.
bool are_unrelated(const Slice& slice, const Slice& other, double sigma);

}  // namespace fdsc::detail

// Modified Gram-Schmidt.
#pragma once

#include "kernels/simd.hpp"

namespace fdsc::kernels::FDSC_LEVEL {

inline void orthonormalise(float* rows, Index count, Index stride, float negligible,
                           float* lengths) {
  for (Index k = 0; k < count; ++k) {
    float* row = rows + k * stride;
    lengths[k] = __builtin_sqrtf(dot(row, row, stride));
    rescale(row, lengths[k] > negligible ? 1 / lengths[k] : 0, stride);
    // All the overlaps first, as they do not wait for one another.
    for (Index j = k + 1; j < count; ++j) lengths[j] = dot(row, rows + j * stride, stride);
    for (Index j = k + 1; j < count; ++j) subtract(rows + j * stride, lengths[j], row, stride);
  }
}

}  // namespace fdsc::kernels::FDSC_LEVEL

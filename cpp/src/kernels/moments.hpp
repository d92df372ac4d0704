// What the noise survey reads from each block of the bands.
#pragma once

#include "kernels/filters.hpp"

namespace fdsc::kernels::FDSC_LEVEL {

/// What is gathered down each column of a row of blocks.
struct Column {
  enum Sum {
    low,
    mid_energy,
    high_energy,
    high_bits,
    flat,
    gradient_energy,
    gradient_cos,
    gradient_sin,
    lowest,
    highest,
    deviation,  // from the column's first pixel, so that little cancels in the variance
    squared_deviation,
    count
  };
};

using Columns = float[Column::count][width];

inline void sum_columns(const BandPlanes& p, Index corner, Columns& columns) {
  for (Index lane = 0; lane < width; lane += lanes) {
    const Floats first = load(image_at(p, corner + lane));
    Floats sums[Column::count] = {};
    sums[Column::lowest] = sums[Column::highest] = first;
    for (Index y = 0, at = corner + lane; y < block_size; ++y, at += p.stride) {
      const Floats image = load(image_at(p, at)), mid = load(p.mid + at), high = load(p.high + at);
      const Floats falling = load(p.high + at + p.stride + 1) - high;
      const Floats rising = load(p.high + at + 1) - load(p.high + at + p.stride);
      const Floats across = falling + rising, down = falling - rising;
      sums[Column::low] += load(p.low + at);
      sums[Column::mid_energy] += mid * mid;
      sums[Column::high_energy] += high * high;
      // A float's bits, read as an integer, are nearly its logarithm.
      sums[Column::high_bits] += __builtin_convertvector((Ints)(magnitude(high) + 1e-9F), Floats);
      sums[Column::flat] += image == load(image_at(p, at + p.stride + 1)) ? splat(1) : splat(0);
      sums[Column::gradient_energy] += across * across + down * down;
      sums[Column::gradient_cos] += across * across - down * down;
      sums[Column::gradient_sin] += 2 * across * down;
      sums[Column::lowest] = smaller(sums[Column::lowest], image);
      sums[Column::highest] = larger(sums[Column::highest], image);
      sums[Column::deviation] += image - first;
      sums[Column::squared_deviation] += (image - first) * (image - first);
    }
    for (int sum = 0; sum < Column::count; ++sum) store(columns[sum] + lane, sums[sum]);
  }
}

/// Joins block_size columns, from `first` on. `top` is the block's first row of the image.
inline BlockMoments join_columns(Columns& columns, Index first, const float* top) {
  for (Index i = 0; i < block_size; ++i) {
    const float shift = top[i] - top[0];
    float& deviation = columns[Column::deviation][first + i];
    columns[Column::squared_deviation][first + i] += shift * (2 * deviation + block_size * shift);
    deviation += block_size * shift;
  }
  const auto over_block = [&](Column::Sum sum, auto combine) {
    const float* values = columns[sum] + first;
    return fold<float, 16>(combine(load<float, 16>(values), load<float, 16>(values + 4)), combine);
  };
  const auto mean = [&](Column::Sum sum) {
    return over_block(sum, [](auto a, auto b) { return a + b; }) / (block_size * block_size);
  };
  const auto bits = static_cast<std::int32_t>(mean(Column::high_bits));
  float geometric_mean = 0;
  __builtin_memcpy(&geometric_mean, &bits, sizeof bits);
  return {mean(Column::low),
          mean(Column::mid_energy),
          mean(Column::high_energy),
          geometric_mean,
          mean(Column::flat),
          mean(Column::gradient_energy),
          mean(Column::gradient_cos),
          mean(Column::gradient_sin),
          over_block(Column::lowest, [](auto a, auto b) { return smaller(a, b); }),
          over_block(Column::highest, [](auto a, auto b) { return larger(a, b); }),
          mean(Column::squared_deviation) - mean(Column::deviation) * mean(Column::deviation)};
}

/// Reads one pixel of the bands below and to the right of the blocks.
inline void block_moments(const BandPlanes& p, Index row, Index blocks, BlockMoments* out) {
  for (Index x = 0; x < blocks * block_size; x += width) {
    const Index corner = row * p.stride + x;
    Columns columns;
    sum_columns(p, corner, columns);
    for (Index first = 0; first < width && x + first < blocks * block_size; first += block_size) {
      *out++ = join_columns(columns, first, image_at(p, corner + first));
    }
  }
}

}  // namespace fdsc::kernels::FDSC_LEVEL

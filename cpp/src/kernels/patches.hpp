// Patches out of a plane and back, and the grouped coder's work on one patch.
#pragma once

#include "kernels/simd.hpp"

namespace fdsc::kernels::FDSC_LEVEL {

inline void gather_patch(const float* corner, Index stride, Index side, float scale, float* out) {
  for (Index y = 0; y < side; ++y, corner += stride, out += side) {
    for (Index x = 0; x < side; x += lanes) store(out + x, load(corner + x) * scale);
  }
}

inline void add_patch(const PatchSum& sum, Index offset, const float* estimate, float scale,
                      float pass) {
  const PatchSum p = sum;
  const Index window_stride = (p.side + width - 1) / width * width;
  for (Index y = 0; y < p.side; ++y, offset += p.stride, estimate += p.side) {
    const float* window = p.window + y * window_stride;
    for (Index x = 0; x < p.side; x += lanes) {
      Floats value = load(estimate + x) * scale;
      if (pass != 0) value += load(p.detail + offset + x) * pass;
      store(p.sums + offset + x, load(p.sums + offset + x) + value * load(window + x));
    }
  }
}

inline float energy(const float* values, Index count) { return dot(values, values, count); }

inline void score_groups(const GroupScores& table, const float* coefficients, Index count,
                         GroupChoice* choices) {
  Ints lane_codes;
  for (int lane = 0; lane < lanes; ++lane) lane_codes[lane] = lane * scale_count;
  for (Index patch = 0; patch < count; ++patch, coefficients += table.rank * width) {
    Floats best = splat(-__builtin_inff());
    Ints codes{};
    for (Index group = 0; group < width; group += lanes) {
      Floats scores[scale_count];
      FDSC_UNROLL
      for (int s = 0; s < scale_count; ++s) scores[s] = load(table.offsets + s * width + group);
      for (Index j = 0; j < table.rank; ++j) {
        const Floats value = load(coefficients + j * width + group), square = value * value;
        const float* gains = table.gains + j * scale_count * width + group;
        FDSC_UNROLL
        for (int s = 0; s < scale_count; ++s) scores[s] += square * load(gains + s * width);
      }
      const auto first = static_cast<std::int32_t>((table.first_group + group) * scale_count);
      FDSC_UNROLL
      for (int s = 0; s < scale_count; ++s) {
        codes = scores[s] > best ? lane_codes + (first + s) : codes;
        best = larger(scores[s], best);
      }
    }
    const float top = largest<float>(best);
    if (top > choices[patch].score) {
      choices[patch] = {top, codes[__builtin_ctz(at_least(best, splat(top)))]};
    }
  }
}

inline void shrink(float* values, const float* gains, float pass, Index count) {
  for (Index i = 0; i < count; i += lanes) {
    store(values + i, load(values + i) * larger(load(gains + i) - pass, Floats{}));
  }
}

}  // namespace fdsc::kernels::FDSC_LEVEL

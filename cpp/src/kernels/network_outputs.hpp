#pragma once

#include "kernels/simd.hpp"

namespace fdsc::kernels::FDSC_LEVEL {

/// A cell's outputs are, for each of its pixels, a value and gains for the high and the detail
/// band; and a gain for each difference across the slices.
inline void decode_remover_output(const RemoverOutput& output) {
  using Four = Vector<float, 16>;
  const RemoverOutput row = output;
  const auto input = [](const std::uint8_t* codes) {
    return __builtin_convertvector(load_four_bytes(codes) - signed_zero, Four);
  };
  for (Index cell = 0; cell < row.cells; ++cell) {
    const float* outputs = row.outputs + cell * sheet_channels;
    const std::uint8_t* first = row.sheets[0] + cell * sheet_channels;
    const std::uint8_t* second = row.sheets[1] + cell * sheet_channels;
    const auto gain = [&](Index quad) { return load<float, 16>(outputs + 4 * quad); };
    const Four made = gain(1) * input(first) + gain(2) * input(first + 4) +
                      outputs[12] * input(first + 8) + outputs[13] * input(first + 12) +
                      outputs[14] * input(second) + outputs[15] * input(second + 4);
    std::uint64_t bands = 0;
    __builtin_memcpy(&bands, first, sizeof bands);
    const float varies = bands == 0x8080808080808080 ? 0 : row.share;  // a constant must stay one
    const Four noise = varies * gain(0) + made * (row.share / 32);
    Vector<float, 8> pairs[2];
    __builtin_memcpy(pairs, &noise, sizeof noise);
    for (Index y = 0; y < 2; ++y) {
      const Index at = y * row.stride + 2 * cell;
      store(row.noise + at,
            load<float, 8>(row.noise + at) + load<float, 8>(row.sigma + at) * pairs[y]);
    }
  }
}

}  // namespace fdsc::kernels::FDSC_LEVEL

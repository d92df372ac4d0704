// The networks' 8-bit convolutions. A vector holds outputs, and each lane takes four inputs.
#pragma once

#include "kernels/simd.hpp"

namespace fdsc::kernels::FDSC_LEVEL {

/// The cells whose sums stay in registers.
constexpr int run_cells = tile_vectors * 4;
static_assert(cells_at_once % run_cells == 0);

/// Calls `add(cell, codes, weights)` for every tap of four input channels. A cell's codes are
/// loaded once for all the taps that read them.
template <int Kernel, int Stride, class Add>
[[gnu::always_inline]] inline void each_tap(const std::uint8_t* input, Index input_row,
                                            const std::int8_t* weights, Add add) {
#pragma GCC unroll 1
  for (int y = 0; y < Kernel; ++y, input += input_row, weights += Kernel * 4 * sheet_channels) {
    Ints taps[Kernel];
    FDSC_UNROLL
    for (int x = 0; x < Kernel; ++x) taps[x] = (Ints)load(weights + x * 4 * sheet_channels);
#pragma GCC unroll 32
    for (int column = 0; column < (run_cells - 1) * Stride + Kernel; ++column) {
      std::int32_t four = 0;
      __builtin_memcpy(&four, input + column * sheet_channels, sizeof four);
      const Ints codes = four - Ints{};
      FDSC_UNROLL
      for (int x = 0; x < Kernel; ++x) {
        const int from = column - x;
        if (from >= 0 && from % Stride == 0 && from / Stride < run_cells) {
          add(from / Stride, codes, taps[x]);
        }
      }
    }
  }
}

/// Writes the run from cell `first` on, for the outputs from `channel` on.
[[gnu::always_inline]] inline void finish_run(const Convolution& c, const Ints (&sums)[run_cells],
                                              Index first, Index channel) {
  const Floats scales = load(c.scales + channel);
  if (c.reals != nullptr) {
    FDSC_UNROLL
    for (int i = 0; i < run_cells; ++i) {
      store(c.reals + (first + i) * sheet_channels + channel, to_floats(sums[i]) * scales);
    }
    return;
  }
  FDSC_UNROLL
  for (int cell = 0; cell < run_cells; cell += 4) {
    const Index at = (first + cell) * c.step + channel;
    Ints codes[4];
    FDSC_UNROLL
    for (int i = 0; i < 4; ++i) {
      codes[i] = rounded(to_floats(sums[cell + i]) * scales) +
                 (c.skip != nullptr ? load_bytes(c.skip + at + i * c.step) : c.zero - Ints{});
    }
    const auto bytes = to_bytes(codes);
    if (c.step == lanes) {
      store(c.codes + at, bytes);
      continue;
    }
    Vector<std::uint8_t, lanes> parts[4];
    __builtin_memcpy(parts, &bytes, sizeof bytes);
    FDSC_UNROLL
    for (int i = 0; i < 4; ++i) store(c.codes + at + i * c.step, parts[i]);
  }
}

template <int Kernel, int Stride>
inline void convolve_with(const Convolution& row) {
  const Convolution c = row;  // a copy, which the stores cannot alias
  for (Index first = 0; first < c.count; first += run_cells) {
    for (Index channel = 0; channel < sheet_channels; channel += lanes) {
      Ints sums[run_cells];
      FDSC_UNROLL
      for (Ints& sum : sums) sum = load(c.biases + channel);
      const std::int8_t* weights = c.weights + 4 * channel;
      for (Index quad = 0; quad < 4 * c.sheets; ++quad) {
        const std::uint8_t* input =
            c.input + quad / 4 * c.input_sheet + first * Stride * sheet_channels + quad % 4 * 4;
        if constexpr (has_byte_products) {
          each_tap<Kernel, Stride>(input, c.input_row, weights, [&](int i, Ints codes, Ints tap) {
            sums[i] = add_byte_products(sums[i], codes, tap);
          });
        } else {
          Shorts pairs[run_cells] = {};
          each_tap<Kernel, Stride>(input, c.input_row, weights, [&](int i, Ints codes, Ints tap) {
            pairs[i] += multiply_byte_pairs(codes, tap);
          });
          FDSC_UNROLL
          for (int i = 0; i < run_cells; ++i) {
            sums[i] += multiply_pairs((Ints)pairs[i], 0x10001 - Ints{});
          }
        }
        weights += Kernel * Kernel * 4 * sheet_channels;
      }
      finish_run(c, sums, first, channel);
    }
  }
}

inline void convolve(const Convolution& row) {
  if (row.kernel == 3) return convolve_with<3, 1>(row);
  if (row.kernel == 1) return convolve_with<1, 1>(row);
  return row.stride == 2 ? convolve_with<2, 2>(row) : convolve_with<2, 1>(row);
}

}  // namespace fdsc::kernels::FDSC_LEVEL

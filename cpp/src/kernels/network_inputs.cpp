// From pixels to the networks' 8-bit cells, with the filters and knees of training/. Compiled for
// each instruction set, but without fused multiply-adds, so that all give the same codes.
#include "kernels/network_inputs.hpp"

#include "kernels/filters.hpp"

namespace fdsc::kernels::FDSC_LEVEL {
namespace {

// 1 - sin^6: it passes all but the frequencies near Nyquist's, where noise shows in any structure.
constexpr Taps flat{{44.0F / 64, 15.0F / 64, -6.0F / 64, 1.0F / 64}};

using Longs = Vector<std::uint64_t>;

/// 32 steps up to 1, and 32 for each octave after it, from a float's own bits. NaN counts as 0.
inline Ints coded(Floats values) {
  const Floats size = magnitude(values);
  const auto bits = (Ints)(1 + (size > 0 ? size : Floats{}));
  const Ints steps = smaller((bits - (0x3f800000 - (1 << 17))) >> 18, 127 - Ints{});
  return signed_zero + (values < 0 ? -steps : steps);
}

/// In each lane's lower half, the four codes of a cell, from `value(row)` of its two rows.
template <class Value>
inline Longs cell_codes(Value value) {
  const auto pixels =
      (Longs)(coded(value(0)) | (Ints)((Vector<std::uint32_t>)coded(value(1)) << 16));
  return (pixels | pixels >> 24) & 0xffffffff;
}

/// Writes a vector's cells, each with four quads of codes.
inline void store_cells(std::uint8_t* sheet, Longs a, Longs b, Longs c, Longs d) {
  const Longs first = a | b << 32;
  const Longs second = c | d << 32;
  constexpr int count = lanes / 2;
  Longs left = {};
  Longs right = {};
  FDSC_UNROLL
  for (int i = 0; i < count / 2; ++i) {
    left[2 * i] = first[i];
    left[2 * i + 1] = second[i];
    right[2 * i] = first[count / 2 + i];
    right[2 * i + 1] = second[count / 2 + i];
  }
  store(sheet, left);
  store(sheet + vector_bytes, right);
}

}  // namespace

void split_network_bands(const BandPlanes& planes) {
  const BandPlanes p = planes;
  const Index diagonal = p.stride + 1;
  const float* image = p.image + network_band_halo * diagonal;
  blur(narrow, p.image, p.stride, p.rows + 12, p.columns + 12,
       [&](Index at, Floats value) { store(p.smooth + at, value); });
  blur<2>(wide, p.smooth, p.stride, p.rows, p.columns, [&](Index at, Floats broad) {
    store(p.high + at, load(image + at) - load(p.smooth + at + 6 * diagonal));
    store(p.detail + at, load(image + at) - broad);
  });
  blur(flat, image - 3 * diagonal, p.stride, p.rows, p.columns,
       [&](Index at, Floats rest) { store(p.finest + at, load(image + at) - rest); });
}

void compare_slices(const NeighbourPlanes& planes) {
  const NeighbourPlanes p = planes;
  for (Index at = 0; at < (p.rows + 2 * neighbour_halo) * p.stride; at += lanes) {
    // A missing neighbour counts as the slice itself, and so does its padding, which is NaN.
    const auto less = [&](int other) {
      if (!p.is_present[other]) return Floats{};
      const Floats difference = load(p.image + at) - load(p.planes[other] + at);
      return magnitude(difference) > 0 ? difference : Floats{};
    };
    const Floats before = less(1);
    const Floats after = less(2);
    store(p.planes[3] + at, (4 * (before + after) - (less(0) + less(3))) * (1.0F / 6));
    store(p.planes[0] + at, before);
    store(p.planes[1] + at, after);
  }
  float* blurred = p.planes[2] + neighbour_halo * (p.stride + 1);
  blur(narrow, p.planes[3], p.stride, p.rows, p.columns,
       [&](Index at, Floats value) { store(blurred + at, value); });
}

void encode_level_input(const LevelInput& block) {
  const LevelInput in = block;
  for (Index y = 0; y < level_block; y += 2) {
    for (Index x = 0; x < level_block; x += lanes) {
      const auto quad = [&](const float* band, float knee) {
        const float gain = 1 / (knee * in.scale);
        return cell_codes([&](int row) { return gain * load(band + (y + row) * in.stride + x); });
      };
      store_cells(in.cells + y / 2 * in.cell_row + x / 2 * sheet_channels, quad(in.finest, 0.2F),
                  quad(in.high, 1.5F), quad(in.detail, 5), quad(in.detail, 0.8F));
    }
  }
}

void encode_remover_input(const RemoverInput& input) {
  using Row = RemoverInput::Row;
  const RemoverInput in = input;
  for (Index x = 0; x < in.columns; x += lanes) {
    const Floats gains[2] = {1 / load(in.rows[0].sigma + x), 1 / load(in.rows[1].sigma + x)};
    const auto band = [&](const float* Row::* plane, float knee) {
      return cell_codes([&](int y) { return load(in.rows[y].*plane + x) * gains[y] * (1 / knee); });
    };
    const auto across = [&](int plane, float knee) {
      if (in.rows[0].across[plane] == nullptr) return 0x80808080 - Longs{};
      return cell_codes(
          [&](int y) { return load(in.rows[y].across[plane] + x) * gains[y] * (1 / knee); });
    };
    const auto textures = __builtin_convertvector(
        (load<std::uint32_t, vector_bytes / 2>(in.textures + x / 2)), Longs);
    const Index at = x / 2 * sheet_channels;
    store_cells(in.sheets[0] + at, band(&Row::high, 2), band(&Row::detail, 4), across(0, 4),
                across(1, 4));
    store_cells(in.sheets[1] + at, across(2, 1), across(3, 2), band(&Row::finest, 1), textures);
  }
}

}  // namespace fdsc::kernels::FDSC_LEVEL

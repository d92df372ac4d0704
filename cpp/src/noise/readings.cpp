#include "noise/readings.hpp"

#include <numeric>

#include "image/bands.hpp"
#include "network/weights.hpp"
#include "support/scratch.hpp"

namespace fdsc::detail {
namespace {

using kernels::level_block;
using kernels::sheet_channels;

/// The network takes this many blocks at once, side by side as one image.
constexpr Index blocks_a_task = 16;
constexpr Index cells_a_block = level_block / 2;
/// Of the body's outputs, a block has 8x8. These depend on no other block.
constexpr Index outputs_a_block = 8;
constexpr Region own_outputs{1, 1, 5, 5};
constexpr Index features = 4 * sheet_channels;

struct Memory {
  Bands bands;
  ChainMemory body;
  ChainMemory head;
};

float total(const float* corner, Index stride, bool of_magnitudes) {
  std::array<float, level_block> columns{};
  for (Index y = 0; y < level_block; ++y, corner += stride) {
    for (Index x = 0; x < level_block; ++x) {
      columns[x] += of_magnitudes ? std::abs(corner[x]) : corner[x];
    }
  }
  return std::accumulate(columns.begin(), columns.end(), 0.0F);
}

/// The bands of a constant block still show the edges next to it.
bool is_constant(const Bands& bands, const Region& block) {
  const float first = *bands.image(block.top, block.left);
  for (Index y = block.top; y < block.bottom(); ++y) {
    const float* row = bands.image(y, block.left);
    if (std::any_of(row, row + block.columns, [&](float value) { return value != first; }))
      return false;
  }
  return true;
}

/// Codes one block, with zeros at padding and beyond the slice. Returns its scale.
float encode(const Bands& bands, const Region& block, Shape slice, Reading& reading,
             std::uint8_t* cells, Index cell_row) {
  const Region inside = block.within(slice);
  if (is_constant(bands, inside)) return 0;
  const Index data = inside.rows * inside.columns - bands.count_padding(inside);
  const auto [top, left, rows, columns] = block;
  kernels::LevelInput input{bands.finest(top, left),
                            bands.high(top, left),
                            bands.detail(top, left),
                            bands.stride(),
                            0,
                            cells,
                            cell_row};
  const float* image = bands.image(top, left);
  std::array<std::array<float, level_block * level_block>, 4> copies;
  if (data < rows * columns) {
    auto* copy = copies.data();
    for (const float** plane : {&input.finest, &input.high, &input.detail, &image}) {
      copy->fill(0);
      for (Index y = inside.top; y < inside.bottom(); ++y) {
        float* row = &(*copy)[(y - top) * level_block + inside.left - left];
        std::copy_n(*plane + (y - top) * input.stride + inside.left - left, inside.columns, row);
        bands.mark_padding(y, inside.left, inside.columns, 0, row);
      }
      *plane = copy++->data();
    }
    input.stride = level_block;
  }
  constexpr Index fewest_pixels = 16;
  constexpr float rounding = 1e-6F;  // what float arithmetic leaves of a constant
  reading.mean = total(image, input.stride, false) / std::max<Index>(data, 1);
  input.scale = total(input.high, input.stride, true) / std::max<Index>(data, 1);
  reading.varies = data >= fewest_pixels && input.scale > rounding * (1 + std::abs(reading.mean));
  if (reading.varies) kernels::active().encode_level_input(input);
  return input.scale;
}

/// The head reads the logarithms of the body's outputs, averaged over each block.
void pool(Index count, Memory& memory) {
  const Shape cells{cells_a_block, count * cells_a_block};
  const Region wanted{own_outputs.top, 0, own_outputs.rows, count * outputs_a_block};
  std::array<std::array<float, features>, blocks_a_task> sums{};
  const auto add = [&](Index /*y*/, Index sheet, const float* values) {
    for (Index block = 0; block < count; ++block) {
      std::array<float, sheet_channels> row{};
      for (Index x = own_outputs.left; x < own_outputs.right(); ++x) {
        const float* cell = values + (block * outputs_a_block + x) * sheet_channels;
        for (Index i = 0; i < sheet_channels; ++i) row[i] += std::max(cell[i], 0.0F);
      }
      for (Index i = 0; i < sheet_channels; ++i) sums[block][sheet * sheet_channels + i] += row[i];
    }
  };
  Networks::builtin().level_body.run(cells, wanted, memory.body, add);
  for (Index block = 0; block < count; ++block) {
    for (Index i = 0; i < features; ++i) {
      const float mean = sums[block][i] / (own_outputs.rows * own_outputs.columns);
      const float code = 16 * std::log2(mean + 1.0F / 16) + 16 + kernels::signed_zero;
      memory.head.input.at(i / sheet_channels, 0, block)[i % sheet_channels] =
          static_cast<std::uint8_t>(std::min(code + 0.5F, 255.0F));  // NOLINT: it is positive
    }
  }
}

void read_row(const Slice& slice, Readings& readings, Index row, Index first, Memory& memory) {
  const Networks& networks = Networks::builtin();
  const Index end = std::min(first + blocks_a_task, readings.across.count);
  const Index top = readings.down.begin(row);
  const Index left = readings.across.begin(first);
  memory.bands.split_for_networks(
      slice, {top, left, level_block, readings.across.begin(end - 1) + level_block - left});

  // The layout of the most blocks serves fewer too.
  const Shape most{cells_a_block, blocks_a_task * cells_a_block};
  networks.level_body.begin(most, {0, 0, outputs_a_block, blocks_a_task * outputs_a_block},
                            memory.body);
  std::array<std::pair<Reading*, float>, blocks_a_task> varying;
  Index count = 0;
  for (Index column = first; column < end; ++column) {
    Reading& reading = readings.blocks[row * readings.across.count + column];
    const Region block{top, readings.across.begin(column), level_block, level_block};
    Sheets& input = memory.body.input;
    const float scale = encode(memory.bands, block, slice.shape(), reading,
                               input.at(0, 0, count * cells_a_block), input.row_step());
    if (reading.varies) varying[count++] = {&reading, scale};
  }
  if (count == 0) return;

  const Region blocks{0, 0, 1, count};
  networks.level_head.begin({1, count}, blocks, memory.head);
  pool(count, memory);
  const auto note = [&](Index /*y*/, Index /*sheet*/, const float* values) {
    constexpr float faintest = -3.5F;  // it was trained to read -5 where there is no noise
    for (Index i = 0; i < count; ++i, values += sheet_channels) {
      const auto [reading, scale] = varying[i];
      reading->noisy = values[0] > faintest;
      reading->flat = values[0] > -1;
      reading->log_sigma = values[0] + std::log2(scale);
      reading->doubt = std::exp2(std::clamp(values[1], -4.5F, 8.0F));
      std::copy_n(values + 2, reading->texture.size(), reading->texture.begin());
    }
  };
  networks.level_head.run({1, count}, blocks, memory.head, note);
}

}  // namespace

BlockAxis::BlockAxis(Index length, Index longest_pitch) {
  const Index spare = length - level_block;
  if (spare <= 0) {
    const Index centred = spare / 2;
    first = static_cast<float>(centred);
    return;
  }
  count = divide_up(spare, longest_pitch) + 1;
  pitch = static_cast<float>(spare) / static_cast<float>(count - 1);
}

std::vector<Readings> read_blocks(const std::vector<const Slice*>& slices, Team& team,
                                  double share) {
  const Shape shape = slices[0]->shape();
  // In a small slice they overlap, which steadies the few readings that it has.
  constexpr Index small = 12 * level_block * level_block;
  const Index pitch = shape.rows * shape.columns < small ? level_block / 2 : level_block;
  Readings empty{{shape.rows, pitch}, {shape.columns, pitch}, {}};
  empty.blocks.resize(empty.down.count * empty.across.count);
  std::vector<Readings> all(slices.size(), empty);

  const Index parts = divide_up(empty.across.count, blocks_a_task);
  const Index tasks = empty.down.count * parts;
  Scratch<Memory> memory(team);
  const auto read = [&](Index task, int worker) {
    read_row(*slices[task / tasks], all[task / tasks], task % tasks / parts,
             task % parts * blocks_a_task, memory[worker]);
  };
  team.run(count_of(slices) * tasks, read, share);
  return all;
}

}  // namespace fdsc::detail

#include "noise/remover.hpp"

#include <cstring>

#include "network/weights.hpp"

namespace fdsc::detail {
namespace {

/// The input is made patch by patch, while the floats are in the cache.
constexpr Shape largest_patch{64, 256};
/// The texture changes slowly, and is looked up once for a square of this many pixels.
constexpr Index texture_side = 8;

std::uint32_t codes_of(const Texture& texture) {
  std::array<std::uint8_t, 4> codes{};
  for (std::size_t i = 0; i < codes.size(); ++i) {
    const float code = std::clamp(32 * texture[i], -127.0F, 127.0F) + kernels::signed_zero;
    codes[i] = static_cast<std::uint8_t>(code + 0.5F);  // NOLINT: it is positive
  }
  std::uint32_t packed = 0;
  std::memcpy(&packed, codes.data(), sizeof packed);
  return packed;
}

}  // namespace

ConstView Remover::noise(Preset preset, const Stack& stack, const NoiseLevel& level,
                         float overstatement, const Region& region) {
  const std::vector<Chain>& networks = Networks::builtin().removers[static_cast<int>(preset)];
  const Shape slice = stack.middle->shape();
  const Shape whole{round_up(slice.rows, 2 * networks[0].granule()),
                    round_up(slice.columns, 2 * networks[0].granule())};
  const Shape cells{whole.rows / 2, whole.columns / 2};
  const Region wanted = region.halved();
  input_ = networks[0].begin(cells, wanted, memory_).doubled();
  stride_ = padded(input_.columns) + kernels::width;
  level.sigmas(input_, overstatement, room(sigmas_, input_.rows * stride_), stride_);
  Tiles(whole, largest_patch).each_in(input_, [&](const Region& patch) {
    encode(stack, level, patch, patch.within(input_));
  });

  noise_.assign(input_.rows * stride_, 0);
  const float share = 1.0F / static_cast<float>(networks.size());
  const auto decode = [&](Index y, Index /*sheet*/, const float* outputs) {
    const Index at = offset(2 * y, 2 * wanted.left);
    kernels::active().decode_remover_output(
        {outputs,
         {memory_.input.at(0, y, wanted.left), memory_.input.at(1, y, wanted.left)},
         wanted.columns,
         &sigmas_[at],
         share,
         &noise_[at],
         stride_});
  };
  for (const Chain& network : networks) network.run(cells, wanted, memory_, decode);
  return {&noise_[offset(region.top, region.left)], {region.rows, region.columns}, {0, stride_, 1}};
}

std::optional<kernels::NeighbourPlanes> Remover::compare_slices(const Stack& stack,
                                                                const Region& part) {
  if (stack.neighbours == Stack{}.neighbours) return std::nullopt;
  const Region outer = part.grown(kernels::neighbour_halo);
  const Index stride = bands_.stride();
  const Index size = (outer.rows + 1) * stride;  // the kernels run up to a vector past the end
  float* storage = room(neighbours_, count_of(stack.neighbours) * size);
  kernels::NeighbourPlanes across{
      bands_.image(outer.top, outer.left), {}, {}, stride, part.rows, part.columns};
  for (Index i = 0; i < count_of(stack.neighbours); ++i) {
    across.planes[i] = storage + i * size;
    across.is_present[i] = stack.neighbours[i] != nullptr;
    if (across.is_present[i]) stack.neighbours[i]->read(outer, across.planes[i], stride);
  }
  kernels::active().compare_slices(across);
  return across;
}

/// Writes past the part's right edge, so patches must come from left to right.
void Remover::encode(const Stack& stack, const NoiseLevel& level, const Region& patch,
                     const Region& part) {
  bands_.split_for_networks(*stack.middle, part);
  // What fills padding depends on where the plane ends, so it is always that of the whole patch.
  if (!bands_.is_whole() && part.rows * part.columns < patch.rows * patch.columns) {
    bands_.split_for_networks(*stack.middle, patch);
  }
  const std::optional<kernels::NeighbourPlanes> across = compare_slices(stack, part);
  std::uint32_t* textures = room(textures_, padded(part.columns) / 2);
  for (Index y = part.top; y < part.bottom(); y += 2) {
    for (Index x = part.left; x < part.right() && (y == part.top || y % texture_side == 0);) {
      const auto centre = [](Index at) {
        return at - at % texture_side + (texture_side - 1) / 2.0F;
      };
      const Index end = std::min(round_up(x + 1, texture_side), part.right());
      std::fill_n(textures + (x - part.left) / 2, (end - x) / 2,
                  codes_of(level.texture_at(centre(y), centre(x))));
      x = end;
    }
    kernels::RemoverInput input{{}, textures, part.columns, {}};
    for (Index i = 0; i < 2; ++i) {
      const Index row = y + i;
      input.sheets[i] = memory_.input.at(i, y / 2, part.left / 2);
      input.rows[i] = {bands_.finest(row, part.left),
                       bands_.high(row, part.left),
                       bands_.detail(row, part.left),
                       {},
                       &sigmas_[offset(row, part.left)]};
      for (Index plane = 0; across && plane < count_of(stack.neighbours); ++plane) {
        const Index halo = kernels::neighbour_halo;
        input.rows[i].across[plane] =
            across->planes[plane] + (row - part.top + halo) * across->stride + halo;
      }
    }
    kernels::active().encode_remover_input(input);
  }
}

}  // namespace fdsc::detail

// Bounds every atom's correlation with a few residuals, in one byte for each.
//
// With a = (head, tail) and 8-bit copies a', r' of the heads,
//   |a.r| <= |a'.r'| + |a_tail| |r_tail| + |a_head - a'| |r_head| + |a'| |r_head - r'|.
// The copies are short enough for a'.r' to fit 16 bits, so sums may wrap on their way.
#pragma once

#include "kernels/simd.hpp"

namespace fdsc::kernels::FDSC_LEVEL {

using Bytes = Vector<std::uint8_t>;
using SignedShorts = Vector<std::int16_t>;

/// The coordinates that one lane multiplies at once.
constexpr Index screen_group = has_byte_products ? 4 : 2;
/// The bytes from one group of a residual to the next.
constexpr Index group_step = has_byte_products ? 4 : 8;

/// One residual's side of the bounds, in the units of their 16-bit sums.
struct Search {
  std::int8_t* head;     // r', with each group filling four bytes
  std::int32_t* biases;  // for each span: cancels the 128 that makes the atoms unsigned
  std::uint8_t* bounds;  // the high byte of the first two terms, for each atom
  std::uint16_t tail;    // multiplies ScreeningDepth::tails
  double units;          // in a correlation of 1
  double slack;          // the last two terms
  double rounding;       // of a correlation in floats, in the residual's own units
};

/// The first depth whose bounds are tight enough for a residual. Each atom that is taken leaves
/// more of it in the tail, and loose bounds would let thousands of atoms through.
template <class Real>
inline Index depth_for(const AtomTable<Real>& table, const Real* residual, Real energy) {
  if (table.depth_count == 1) return 0;
  // The squared second term, over the mean squared score. Less screens more, and rescores fewer.
  constexpr Real loosest = 0.03;
  Vector<Real> scores{};
  for (Index i = 0; i < table.stride; i += lanes_of<Real>) {
    scores += load(residual + i) * load(residual + i) * load(table.energies + i);
  }
  const Real bearable = loosest * sum<Real>(scores);
  Index depth = 0;
  for (Index i = 0; depth + 1 < table.depth_count; ++depth) {
    Vector<Real, 16> taken{};
    for (; i < table.depths[depth].coordinates; i += 16 / sizeof(Real)) {
      taken += load<Real, 16>(residual + i) * load<Real, 16>(residual + i);
    }
    energy -= sum<Real, 16>(taken);
    if (energy * table.depths[depth].tail_energy <= bearable) break;
  }
  return depth;
}

/// The bits that the sum over each span gives up, so that their total fits as well.
inline int span_shift(const ScreeningDepth& depth) {
  int shift = 0;
  while (depth.span << shift < depth.coordinates) ++shift;
  return shift;
}

/// Reads one value past the residual's end, and ignores it.
template <class Real>
inline void quantise(const AtomTable<Real>& table, const ScreeningDepth& depth,
                     const Real* residual, Search& search) {
  using Reals = Vector<Real>;
  constexpr Index step = lanes_of<Real>;
  const Index head = depth.coordinates;
  Reals places;
  for (Index lane = 0; lane < step; ++lane) places[lane] = static_cast<Real>(lane);
  const auto head_at = [&](Index i) {
    return places < static_cast<Real>(head - i) ? load(residual + i) : Reals{};
  };

  Reals pairs{}, tails{};
  Real head_energy = 0, span_energy = 0;
  for (Index first = 0; first < head; first += depth.span) {
    Reals squares{};
    for (Index i = first; i < smaller(first + depth.span, head); i += step) {
      const Reals value = head_at(i), next = head_at(i + 1);
      pairs = larger(pairs, larger(value, -value) + larger(next, -next));
      squares += value * value;
    }
    head_energy += sum<Real>(squares);
    span_energy = larger(span_energy, sum<Real>(squares));
  }
  for (Index i = head / step * step; i < table.stride; i += step) {
    const Reals value = load(residual + i) - head_at(i);
    tails += value * value;
  }
  const double tail = __builtin_sqrt(sum<Real>(tails)) * table.levels_per_unit / tail_levels;
  // Neither a pair of products, nor a span's sum, nor the second term may pass 15 bits. Rounding
  // lengthens a span by at most half the root of its size, which is under 6.
  const double longest = 32700 / depth.longest_span - 6;
  const auto scale =
      static_cast<Real>(1 / larger<double>(larger<double>(largest<Real>(pairs), tail) / 126.9,
                                           __builtin_sqrt(span_energy) / longest));

  Reals error{};
  std::int32_t* bias = search.biases;
  for (Index first = 0; first < head; first += depth.span) {
    Vector<std::int32_t, 4 * step> total{};
    for (Index i = first; i < smaller(first + depth.span, head); i += step) {
      const Reals value = head_at(i) * scale;
      const auto levels = __builtin_convertvector(value + Real(128.5), decltype(total)) - 128;
      const Reals gap = value - __builtin_convertvector(levels, Reals);
      error += gap * gap;
      total += levels;
      if constexpr (screen_group == 4) {
        store(search.head + i, __builtin_convertvector(levels, Vector<std::int8_t, step>));
      } else {
        const auto both = (Vector<std::uint64_t, 4 * step>)levels;
        const auto pairs_of_bytes = (both & 0xff) | (both >> 24 & 0xff00);
        store(search.head + 4 * i, pairs_of_bytes | pairs_of_bytes << 16);
      }
    }
    *bias++ = -128 * sum<std::int32_t, 4 * step>(total);
  }

  const int spans = 1 << span_shift(depth);
  search.rounding = 1e-5 * __builtin_sqrt(head_energy + sum<Real>(tails));
  search.tail = static_cast<std::uint16_t>(tail * scale / spans + 1);
  search.units = 1.0 * scale * table.levels_per_unit / spans;
  search.slack =
      spans +
      search.units * (search.rounding + depth.quantisation_error * __builtin_sqrt(head_energy) +
                      (1 + depth.quantisation_error) * __builtin_sqrt(sum<Real>(error)) / scale);
}

/// a'.r' over one span, for a vector's worth of bytes: the even atoms, and the odd ones.
/// The next block lies `ahead`.
template <int Signals>
[[gnu::always_inline]] inline void sum_span(const std::uint8_t* atoms, Index ahead,
                                            const Search* searches, Index span, Index first,
                                            Index end, Shorts (&sums)[Signals][2]) {
  const auto each_product = [&](auto add) {
    const std::uint8_t* row = atoms + first * screen_block;
    for (Index i = first / screen_group; i < end / screen_group; ++i) {
      Ints levels[screen_group];
      FDSC_UNROLL
      for (Ints& level : levels) {
        __builtin_prefetch(row + ahead);
        level = (Ints)load(row);
        row += screen_block;
      }
      FDSC_UNROLL
      for (int s = 0; s < Signals; ++s) {
        std::int32_t group = 0;
        __builtin_memcpy(&group, searches[s].head + group_step * i, sizeof group);
        FDSC_UNROLL
        for (int v = 0; v < screen_group; ++v) add(s, v, levels[v], group - Ints{});
      }
    }
  };
  if constexpr (has_byte_products) {
    Ints wide[Signals][4];
    FDSC_UNROLL
    for (int s = 0; s < Signals; ++s) {
      FDSC_UNROLL
      for (Ints& sum : wide[s]) sum = searches[s].biases[span] - Ints{};
    }
    each_product([&](int s, int v, Ints atom, Ints signal) {
      wide[s][v] = add_byte_products(wide[s][v], atom, signal);
    });
    FDSC_UNROLL
    for (int s = 0; s < Signals; ++s) {
      FDSC_UNROLL
      for (int v = 0; v < 2; ++v) {
        using Words = Vector<std::uint32_t>;
        sums[s][v] = (Shorts)(((Words)wide[s][v] & 0xffff) | (Words)wide[s][v + 2] << 16);
      }
    }
  } else {
    FDSC_UNROLL
    for (int s = 0; s < Signals; ++s) {
      const auto bias = static_cast<std::uint16_t>(searches[s].biases[span]);
      sums[s][0] = sums[s][1] = bias - Shorts{};
    }
    each_product([&](int s, int v, Ints atom, Ints signal) {
      sums[s][v] += multiply_byte_pairs(atom, signal);
    });
  }
}

template <int Signals, bool ManySpans>
[[gnu::noinline]] void screen(const ScreeningDepth& of_table, const Search* given) {
  // Copies, which the stores cannot alias.
  const ScreeningDepth depth = of_table;
  Search searches[Signals];
  for (int s = 0; s < Signals; ++s) searches[s] = given[s];
  const int shift = span_shift(depth);
  const Index ahead = depth.stored_coordinates * screen_block;
  for (Index atom = 0; atom < depth.padded_count; atom += vector_bytes) {
    const Index within = atom % screen_block, block = atom - within;
    const std::uint8_t* atoms = depth.levels + block * depth.stored_coordinates + within;
    Shorts sums[Signals][2] = {};
    if constexpr (ManySpans) {
      for (Index span = 0, first = 0; first < depth.coordinates; ++span, first += depth.span) {
        Shorts parts[Signals][2];
        sum_span(atoms, ahead, searches, span, first,
                 smaller(first + depth.span, depth.coordinates), parts);
        FDSC_UNROLL
        for (int s = 0; s < Signals; ++s) {
          for (int v = 0; v < 2; ++v) sums[s][v] += (Shorts)((SignedShorts)parts[s][v] >> shift);
        }
      }
    } else {
      sum_span(atoms, ahead, searches, 0, 0, depth.coordinates, sums);
    }
    const auto both = (Shorts)load(depth.tails + atom);
    const Shorts tails[2] = {both & 0xff, both >> 8};
    FDSC_UNROLL
    for (int s = 0; s < Signals; ++s) {
      const auto bound = [&](int v) {
        const auto score = (SignedShorts)sums[s][v];
        return (Shorts)(score < 0 ? -score : score) + tails[v] * searches[s].tail;
      };
      store(searches[s].bounds + atom, bound(0) >> 8 | (bound(1) & 0xff00));
    }
  }
}

/// Fills the bounds of up to screen_signals searches, in one pass over the atoms.
template <int Signals = screen_signals>
inline void screen_all(const ScreeningDepth& depth, const Search* searches, Index count) {
  if (count == Signals) {
    return depth.coordinates > depth.span ? screen<Signals, true>(depth, searches)
                                          : screen<Signals, false>(depth, searches);
  }
  if constexpr (Signals > 1) screen_all<Signals - 1>(depth, searches, count);
}

}  // namespace fdsc::kernels::FDSC_LEVEL

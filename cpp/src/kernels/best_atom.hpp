// Finds the atom that correlates best with a residual, exactly. Only an atom whose bound reaches
// the best score so far is scored.
#pragma once

#include "kernels/screening.hpp"

namespace fdsc::kernels::FDSC_LEVEL {

/// A bit for each four of screen_atoms bounds, if any of the four reaches the floor.
inline std::uint64_t fours_reaching(const std::uint8_t* bounds, std::uint8_t floor) {
  std::uint64_t fours = 0;
  FDSC_UNROLL
  for (Index i = 0; i < screen_atoms; i += vector_bytes) {
    const Ints reaching = (Ints)(load(bounds + i) >= floor);
    fours |= std::uint64_t{at_least(to_floats(reaching & 0x01010101), splat(1))} << i / 4;
  }
  return fours;
}

/// Lists the atoms whose bound reaches the floor, in order, and returns their number.
inline Index list_reaching(const std::uint8_t* bounds, Index padded_count, std::uint8_t floor,
                           std::int32_t* atoms) {
  Index count = 0;
  for (Index first = 0; first < padded_count; first += screen_atoms) {
    for (auto fours = fours_reaching(bounds + first, floor); fours != 0; fours &= fours - 1) {
      const Index four = first + Index{4} * __builtin_ctzll(fours);
      for (Index atom = four; atom < four + 4; ++atom) {
        atoms[count] = static_cast<std::int32_t>(atom);
        count += bounds[atom] >= floor ? 1 : 0;
      }
    }
  }
  return count;
}

/// The first atom with the highest bound, which is nearly always a good one.
inline Index most_promising(const std::uint8_t* bounds, Index padded_count) {
  std::uint8_t top = 0;
  Index start = 0;
  for (Index first = 0; first < padded_count; first += screen_atoms) {
    Bytes tops{};
    FDSC_UNROLL
    for (Index i = 0; i < screen_atoms; i += vector_bytes)
      tops = larger(tops, load(bounds + first + i));
    std::uint8_t highest = 0;
    for (Index i = 0; i < vector_bytes; ++i) highest = larger(highest, tops[i]);
    start = highest > top ? first : start;
    top = larger(top, highest);
  }
  Index atom = start + Index{4} * __builtin_ctzll(fours_reaching(bounds + start, top));
  while (bounds[atom] != top) ++atom;
  return atom;
}

template <class Real>
inline void prefetch_atom(const AtomTable<Real>& table, Index atom, Index coordinates) {
  const Real* values = table.atoms + atom * table.stride;
  constexpr Index line = 64 / sizeof(Real), most = 8 * line;  // the CPU sees the rest coming
  for (Index i = 0; i < smaller(coordinates, most); i += line) __builtin_prefetch(values + i);
}

/// The first atom with the largest correlation, after screen_all(). The better the `guess`, the
/// fewer others are scored. `listed` is scratch.
template <class Real>
inline Index best_atom(const AtomTable<Real>& table, const ScreeningDepth& depth,
                       const Real* residual, const Search& search, Index guess,
                       std::int32_t* listed) {
  const auto score_of = [&](Index atom, Index coordinates) {
    const Real score = dot(table.atoms + atom * table.stride, residual, coordinates);
    return larger(score, -score);
  };
  Index best = guess;
  Real best_score = score_of(guess, table.stride);
  const double least = larger(best_score * search.units - search.slack, 0.0);
  Index count = list_reaching(search.bounds, depth.padded_count,
                              static_cast<std::uint8_t>(least / 256), listed);
  while (count > 0 && listed[count - 1] >= table.count) --count;
  if (count == 1) return guess;

  // Most of those fall to a second bound, which reads only part of each atom from memory.
  const ScreeningDepth& closer = table.depths[depth.closer];
  const Index head = closer.coordinates;
  const Real tail_energy = dot(residual + head, residual + head, table.stride - head);
  const auto tail = static_cast<Real>(__builtin_sqrt(tail_energy) / tail_levels);
  const auto rounding = static_cast<Real>(search.rounding);
  constexpr Index ahead = 8;
  for (Index i = 0; i < smaller(count, ahead); ++i) prefetch_atom(table, listed[i], head);
  for (Index i = 0; i < count; ++i) {
    if (i + ahead < count) prefetch_atom(table, listed[i + ahead], head);
    const Index atom = listed[i];
    if (atom == guess) continue;
    Real score = score_of(atom, head);
    if (score + tail * closer.tails[atom] + rounding < best_score) continue;
    if (head < table.stride) score = score_of(atom, table.stride);
    if (score > best_score || (score == best_score && atom < best)) {
      best = atom;
      best_score = score;
    }
  }
  return best;
}

}  // namespace fdsc::kernels::FDSC_LEVEL

// Finds the atom that correlates best with a residual, exactly, without scoring most of them.
//
// With a = (head, tail) and 8-bit copies a', r' of the heads,
//   |a.r| <= |a'.r'| + |a_tail| |r_tail| + |a_head - a'| |r_head| + |a'| |r_head - r'|.
// Only an atom whose bound reaches the best exact score so far is scored exactly.
#pragma once

#include "kernels/simd.hpp"

namespace fdsc::kernels::FDSC_LEVEL {

/// One residual's search. Its lengths are in quantisation steps.
template <class Real>
struct Search {
  const Real* residual;
  std::int32_t* quads;  // the head, as unsigned bytes
  float* bounds;        // the first two terms, for each atom
  float* block_bounds;  // their largest in each lane of a block of screen_atoms
  Real steps_per_unit;
  float tail;
  float slack;  // the last two terms
};

/// The first depth whose bounds are tight enough for a residual. Each atom that is taken leaves
/// more of it in the tail, and loose bounds would let thousands of atoms through.
template <class Real>
inline Index depth_for(const AtomTable<Real>& table, const Real* residual) {
  if (table.depth_count == 1) return 0;
  // The squared second term, over the mean squared score. Less screens more, and rescores fewer.
  constexpr Real loosest = 0.25;
  Vector<Real> scores{};
  for (Index i = 0; i < table.stride; i += lanes_of<Real>) {
    scores += load(residual + i) * load(residual + i) * load(table.energies + i);
  }
  const Real bearable = loosest * sum<Real>(scores);
  Index depth = 0;
  for (; depth + 1 < table.depth_count; ++depth) {
    const Index head = table.depths[depth].quads * 4;
    const Real tail = dot(residual + head, residual + head, table.stride - head);
    if (tail * table.depths[depth].tail_energy <= bearable) break;
  }
  return depth;
}

template <class Real>
inline void quantise(const AtomTable<Real>& table, const ScreeningDepth& depth, Real energy,
                     Search<Real>& search) {
  using Reals = Vector<Real>;
  constexpr Index step = lanes_of<Real>;
  const Index head = depth.quads * 4;
  Reals peak{};
  for (Index i = 0; i < head; i += step) {
    const Reals value = load(search.residual + i);
    peak = larger(peak, larger(value, -value));
  }
  const Real length = __builtin_sqrt(energy);
  const Real scale = 127 / larger(largest<Real>(peak), length / 1024);
  Reals error{};
  for (Index i = 0; i < head; i += step) {
    const Reals value = load(search.residual + i) * scale + 128;
    const auto rounded = __builtin_convertvector(value + Real(0.5), Vector<std::int32_t, 4 * step>);
    const Reals gap = value - __builtin_convertvector(rounded, Reals);
    error += gap * gap;
    store(reinterpret_cast<std::uint8_t*>(search.quads) + i,
          __builtin_convertvector(rounded, Vector<std::uint8_t, step>));
  }
  constexpr float rounding = 1e-5F;  // covers the float arithmetic of the bound itself
  const Real* tail = search.residual + head;
  search.steps_per_unit = scale;
  search.tail = scale * __builtin_sqrt(dot(tail, tail, table.stride - head));
  search.slack = (depth.quantisation_error + rounding) * length * scale +
                 (1 + depth.quantisation_error) * __builtin_sqrt(sum<Real>(error));
}

template <int Signals, class Real>
inline void screen(const AtomTable<Real>& table, const ScreeningDepth& depth,
                   Search<Real>* const* searches) {
  constexpr Index tile = tile_vectors * lanes;
  for (Index first = 0; first < table.padded_count; first += tile) {
    const Index block = first / screen_atoms, within = first % screen_atoms;
    const auto* atoms = reinterpret_cast<const std::int32_t*>(table.quantised) +
                        block * table.quads * screen_atoms + within;
    Ints sums[Signals][tile_vectors];
    FDSC_UNROLL
    for (int v = 0; v < tile_vectors; ++v) {
      FDSC_UNROLL
      for (int s = 0; s < Signals; ++s) sums[s][v] = load(depth.biases + first + v * lanes);
    }
    for (Index quad = 0; quad < depth.quads; ++quad, atoms += screen_atoms) {
      FDSC_UNROLL
      for (int s = 0; s < Signals; ++s) {
        const Ints signal = Ints{} + searches[s]->quads[quad];
        FDSC_UNROLL
        for (int v = 0; v < tile_vectors; ++v) {
          sums[s][v] = add_byte_products(sums[s][v], signal, load(atoms + v * lanes));
        }
      }
    }
    FDSC_UNROLL
    for (int s = 0; s < Signals; ++s) {
      const float tail = searches[s]->tail;
      float* bounds = searches[s]->bounds + first;
      float* block_bound = searches[s]->block_bounds + block * lanes;
      Floats top = within == 0 ? Floats{} : load(block_bound);
      FDSC_UNROLL
      for (int v = 0; v < tile_vectors; ++v) {
        const Index atom = first + v * lanes;
        const Floats score = magnitude(__builtin_convertvector(sums[s][v], Floats));
        const Floats bound = score * load(table.steps + atom) + tail * load(depth.tails + atom);
        store(bounds + v * lanes, bound);
        top = larger(top, bound);
      }
      store(block_bound, top);
    }
  }
}

/// Fills the bounds of up to screen_signals searches, in one pass over the atoms.
template <class Real, int Signals = screen_signals>
inline void screen_all(const AtomTable<Real>& table, const ScreeningDepth& depth,
                       Search<Real>* const* searches, Index count) {
  if (count == Signals) return screen<Signals>(table, depth, searches);
  if constexpr (Signals > 1) screen_all<Real, Signals - 1>(table, depth, searches, count);
}

/// Visits, in order, the atoms whose bound reaches `threshold`, which `visit` may raise.
template <class Real, class Visit>
inline void visit_candidates(const AtomTable<Real>& table, const Search<Real>& search,
                             const float& threshold, Visit visit) {
  for (Index block = 0; block < table.padded_count / screen_atoms; ++block) {
    const Floats floor = splat(threshold);
    if (at_least(load(search.block_bounds + block * lanes), floor) == 0) continue;
    std::uint64_t candidates = 0;
    FDSC_UNROLL
    for (Index i = 0; i < screen_atoms; i += lanes) {
      const Floats bounds = load(search.bounds + block * screen_atoms + i);
      candidates |= std::uint64_t{at_least(bounds, floor)} << i;
    }
    for (; candidates != 0; candidates &= candidates - 1) {
      const Index atom = block * screen_atoms + __builtin_ctzll(candidates);
      if (atom >= table.count || !visit(atom)) return;
    }
  }
}

/// The first atom with the largest correlation, after screen_all().
template <class Real>
inline Index best_atom(const AtomTable<Real>& table, const Search<Real>& search) {
  Floats top{};
  for (Index i = 0; i < table.padded_count / screen_atoms * lanes; i += lanes) {
    top = larger(top, load(search.block_bounds + i));
  }
  Index best = 0;
  Real best_score = -1;
  float threshold = largest<float>(top);
  const auto rescore = [&](Index atom) {
    const Real signed_score = dot(table.atoms + atom * table.stride, search.residual, table.stride);
    const Real score = larger(signed_score, -signed_score);
    if (score > best_score || (score == best_score && atom < best)) {
      best = atom;
      best_score = score;
      threshold = static_cast<float>(score * search.steps_per_unit) - search.slack;
    }
  };
  // The highest bound is nearly always a good atom, and so sets a high threshold for the rest.
  visit_candidates(table, search, threshold, [&](Index atom) { return rescore(atom), false; });
  const Index scored = best;
  visit_candidates(table, search, threshold, [&](Index atom) {
    if (atom != scored) rescore(atom);
    return true;
  });
  return best;
}

}  // namespace fdsc::kernels::FDSC_LEVEL

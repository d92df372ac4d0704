// Orthogonal matching pursuit. Several signals advance together, and share each pass over the
// atoms.
#pragma once

#include "kernels/screening.hpp"

namespace fdsc::kernels::FDSC_LEVEL {

/// One signal's least squares, as a QR factorisation that grows by Gram-Schmidt.
template <class Real>
struct Slot {
  /// A squared ratio of lengths that rounding alone can leave.
  static constexpr Real negligible = sizeof(Real) == 4 ? 1e-11 : 1e-26;

  Search<Real> search;
  Real* residual;
  Real* basis;         // Q, a row for each chosen atom
  Real* triangle;      // R, packed by columns
  Real* coefficients;  // of the basis, until solve()
  std::int32_t* chosen;
  Index signal;
  Index size;
  Real energy;
  double tolerance;

  void attach(const AtomTable<Real>& table, const PursuitJob<Real>& job, Index slot) {
    const Index rows = job.max_nonzero + 1;
    residual = job.reals + slot * rows * table.stride;
    basis = residual + table.stride;
    coefficients = job.reals + screen_signals * rows * table.stride + slot * rows * rows;
    triangle = coefficients + rows;
    chosen = job.ints + slot * (job.max_nonzero + table.quads);
    search.residual = residual;
    search.quads = chosen + job.max_nonzero;
    search.bounds = job.bounds + slot * (table.padded_count + table.padded_count / 4);
    search.block_bounds = search.bounds + table.padded_count;
  }

  void start(const AtomTable<Real>& table, const PursuitJob<Real>& job, Index index) {
    __builtin_memcpy(residual, job.signals + index * table.stride, table.stride * sizeof(Real));
    signal = index;
    size = 0;
    energy = dot(residual, residual, table.stride);
    tolerance = larger<double>(job.tolerances[index], energy * negligible);
  }

  /// Adds an atom, unless it cannot reduce the residual.
  bool add(const AtomTable<Real>& table, Index atom) {
    const Index n = table.stride;
    const Real* values = table.atoms + atom * n;
    Real* direction = basis + size * n;
    Real* column = triangle + size * (size + 1) / 2;
    __builtin_memcpy(direction, values, n * sizeof(Real));
    for (Index j = 0; j < size; ++j) column[j] = dot(basis + j * n, values, n);
    for (Index j = 0; j < size; ++j) subtract(direction, column[j], basis + j * n, n);
    Real novelty = dot(direction, direction, n);
    if (novelty < Real(0.1)) {  // much cancelled, so once more
      for (Index j = 0; j < size; ++j) {
        const Real rest = dot(basis + j * n, direction, n);
        subtract(direction, rest, basis + j * n, n);
        column[j] += rest;
      }
      novelty = dot(direction, direction, n);
    }
    const Real overlap = dot(direction, residual, n);
    if (novelty <= 100 * negligible || overlap * overlap <= negligible * energy * novelty) {
      return false;
    }
    column[size] = __builtin_sqrt(novelty);
    const Real scale = 1 / column[size];
    rescale(direction, scale, n);
    coefficients[size] = overlap * scale;
    subtract(residual, coefficients[size], direction, n);
    energy = dot(residual, residual, n);
    chosen[size++] = static_cast<std::int32_t>(atom);
    return true;
  }

  /// Turns the coefficients of the basis into those of the atoms.
  void solve() {
    for (Index j = size - 1; j >= 0; --j) {
      const Real* column = triangle + j * (j + 1) / 2;
      coefficients[j] /= column[j];
      for (Index i = 0; i < j; ++i) coefficients[i] -= column[i] * coefficients[j];
    }
  }
};

template <class Real>
inline void pursue(const AtomTable<Real>& table, const PursuitJob<Real>& job) {
  Slot<Real> slots[screen_signals];
  bool busy[screen_signals] = {};
  for (Index i = 0; i < screen_signals; ++i) slots[i].attach(table, job, i);

  bool wanted = true;
  const auto finish = [&](Slot<Real>& slot) {
    slot.solve();
    wanted =
        wanted && job.emit(job.context, slot.signal, slot.chosen, slot.coefficients, slot.size);
  };
  for (Index next = 0; wanted;) {
    Search<Real>* searches[screen_signals];
    Index count = 0;
    Index depths = 0;
    for (Index i = 0; i < screen_signals; ++i) {
      while (!busy[i] && next < job.count) {
        slots[i].start(table, job, next++);
        busy[i] = slots[i].energy > slots[i].tolerance;
        if (!busy[i]) finish(slots[i]);
      }
      if (!busy[i]) continue;
      depths += depth_for(table, slots[i].residual);
      searches[count++] = &slots[i].search;
    }
    if (count == 0) return;
    const ScreeningDepth& depth = table.depths[(depths + count / 2) / count];
    for (Index i = 0; i < screen_signals; ++i) {
      if (busy[i]) quantise(table, depth, slots[i].energy, slots[i].search);
    }
    screen_all(table, depth, searches, count);
    for (Index i = 0; i < screen_signals; ++i) {
      if (!busy[i]) continue;
      Slot<Real>& slot = slots[i];
      busy[i] = slot.add(table, best_atom(table, slot.search)) && slot.energy > slot.tolerance &&
                slot.size < job.max_nonzero;
      if (!busy[i]) finish(slot);
    }
  }
}

}  // namespace fdsc::kernels::FDSC_LEVEL

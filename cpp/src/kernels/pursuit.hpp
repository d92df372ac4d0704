// Orthogonal matching pursuit. Several signals advance together, and share each pass over the
// atoms.
#pragma once

#include "kernels/best_atom.hpp"

namespace fdsc::kernels::FDSC_LEVEL {

/// One signal's least squares, as a QR factorisation that grows by Gram-Schmidt.
template <class Real>
struct Slot {
  /// A squared ratio of lengths that rounding alone can leave.
  static constexpr Real negligible = sizeof(Real) == 4 ? 1e-11 : 1e-26;

  Real* residual;
  Real* basis;         // Q, a row for each chosen atom
  Real* triangle;      // R, packed by columns
  Real* coefficients;  // of the basis, until solve()
  std::int32_t* chosen;
  Index signal;
  Index size;
  Index depth;  // of its next screening
  double tolerance;
  Real energy;
  bool busy = false;

  void attach(const AtomTable<Real>& table, const PursuitJob<Real>& job, Index slot) {
    const Index rows = job.max_nonzero + 1;
    residual = job.reals + slot * rows * table.stride;
    basis = residual + table.stride;
    coefficients = job.reals + job.slots * rows * table.stride + slot * rows * rows;
    triangle = coefficients + rows;
    chosen = job.chosen + slot * job.max_nonzero;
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

/// Finds the next atom of each of up to screen_signals slots.
template <class Real>
inline void choose_atoms(const AtomTable<Real>& table, const PursuitJob<Real>& job,
                         Slot<Real>* const* slots, Index count, Index* atoms) {
  Index depths = 0;
  for (Index i = 0; i < count; ++i) depths += slots[i]->depth;
  const ScreeningDepth& depth = table.depths[(depths + count / 2) / count];
  Search searches[screen_signals];
  for (Index i = 0; i < count; ++i) {
    std::int32_t* head = job.heads + i * 2 * table.stride;
    searches[i].head = reinterpret_cast<std::int8_t*>(head);
    searches[i].biases = head + table.stride;
    searches[i].bounds = job.bounds + i * depth.padded_count;
    quantise(table, depth, slots[i]->residual, searches[i]);
  }
  screen_all(depth, searches, count);
  for (Index i = 0; i < count; ++i) {
    atoms[i] = most_promising(searches[i].bounds, depth.padded_count);
    prefetch_atom(table, atoms[i], table.stride);
  }
  for (Index i = 0; i < count; ++i) {
    atoms[i] = best_atom(table, depth, slots[i]->residual, searches[i], atoms[i], job.listed);
  }
}

template <class Real>
inline void pursue(const AtomTable<Real>& table, const PursuitJob<Real>& job) {
  Slot<Real> slots[most_slots];
  for (Index i = 0; i < job.slots; ++i) slots[i].attach(table, job, i);

  bool wanted = true;
  const auto finish = [&](Slot<Real>& slot) {
    slot.solve();
    wanted =
        wanted && job.emit(job.context, slot.signal, slot.chosen, slot.coefficients, slot.size);
  };
  for (Index next = 0; wanted;) {
    // In order of depth, so that those which share a pass want about the same.
    Slot<Real>* queue[most_slots];
    Index count = 0;
    for (Index i = 0; i < job.slots; ++i) {
      Slot<Real>& slot = slots[i];
      while (!slot.busy && next < job.count) {
        slot.start(table, job, next++);
        slot.busy = slot.energy > slot.tolerance;
        if (!slot.busy) finish(slot);
      }
      if (!slot.busy) continue;
      slot.depth = depth_for(table, slot.residual, slot.energy);
      Index place = count++;
      for (; place > 0 && queue[place - 1]->depth > slot.depth; --place) {
        queue[place] = queue[place - 1];
      }
      queue[place] = &slot;
    }
    if (count == 0) return;
    for (Index first = 0; first < count; first += screen_signals) {
      const Index sharing = smaller(count - first, screen_signals);
      Index atoms[screen_signals];
      choose_atoms(table, job, queue + first, sharing, atoms);
      for (Index i = 0; i < sharing; ++i) {
        Slot<Real>& slot = *queue[first + i];
        slot.busy = slot.add(table, atoms[i]) && slot.energy > slot.tolerance &&
                    slot.size < job.max_nonzero;
        if (!slot.busy) finish(slot);
      }
    }
  }
}

}  // namespace fdsc::kernels::FDSC_LEVEL

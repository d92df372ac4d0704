#include "coding/pursuit.hpp"

#include <cmath>
#include <numeric>

#include "fdsc/steps.hpp"
#include "support/checks.hpp"
#include "support/eigensystem.hpp"
#include "support/team.hpp"
#include "support/views.hpp"

namespace fdsc {
namespace detail {
namespace {

using kernels::screen_atoms;

/// Copies a row as a unit vector, and returns its length. Any finite magnitude is safe.
template <class Real>
double copy_unit_row(const char* fault, const ConstView& view, Index row, Real* out) {
  const Index count = view.shape.columns;
  copy_row(view, row, out);
  double energy = 0;
  double peak = 1;
  for (Index i = 0; i < count; ++i) energy += 1.0 * out[i] * out[i];
  const bool ordinary = energy > 1e-60 && energy < 1e60;
  if (!ordinary) {
    require(std::all_of(out, out + count, [](Real v) { return std::isfinite(v); }), fault);
    peak = 0;
    for (Index i = 0; i < count; ++i) peak = std::max<double>(peak, std::abs(out[i]));
    if (peak == 0) return 0;
    for (Index i = 0; i < count; ++i) out[i] /= peak;
    energy = std::inner_product(out, out + count, out, 0.0);
  }
  const auto scale = static_cast<Real>(1 / std::sqrt(energy));
  for (Index i = 0; i < count; ++i) out[i] *= scale;
  return peak / scale;
}

}  // namespace

template <class Real>
Pursuit<Real>::Pursuit(const ConstView& atoms)
    : atoms_(atoms.shape.rows, atoms.shape.columns), lengths_(atoms.shape.rows) {
  for (Index i = 0; i < atoms_.rows(); ++i) {
    lengths_[i] = copy_unit_row("atoms must be finite", atoms, i, atoms_[i]);
  }
  rotate();
  if (depths_.empty()) depths_.push_back({atoms_.stride(), {}, {}});
  quantise();
}

template <class Real>
void Pursuit<Real>::rotate() {
  // Screening takes in at least the first share of the atoms' energy, and need not pass the second.
  constexpr double least_energy = 0.985;
  constexpr double enough_energy = 0.9999;
  const Index length = atoms_.columns();
  // With few atoms, or very long ones, the rotation costs more than it saves.
  if (atoms_.rows() < 4 * length + 1 || length > 512) return;
  const auto directions =
      principal_directions<Real>(atoms_.rows(), length, rows_at(atoms_[0], atoms_.stride()));
  const double total = std::accumulate(directions.values.begin(), directions.values.end(), 0.0);
  const auto holding = [&](double share) {
    double missing = share * total;
    Index needed = 1;
    while (needed < length && (missing -= directions.values[needed - 1]) > 0) ++needed;
    return padded(needed);
  };
  if (holding(least_energy) == atoms_.stride()) return;
  energies_.resize(atoms_.stride());
  for (Index i = 0; i < length; ++i) energies_[i] = directions.values[i] / total;
  for (Index head = holding(least_energy); head <= holding(enough_energy); head += kernels::width) {
    const double tail = std::accumulate(energies_.begin() + head, energies_.end(), 0.0);
    depths_.push_back({head, {}, {}, static_cast<float>(tail)});
  }
  rotation_ = directions.vectors.transposed();
  atoms_ = atoms_ * rotation_;
}

template <class Real>
void Pursuit<Real>::quantise() {
  const Index count = round_up(atoms_.rows(), screen_atoms);
  const Index screened = depths_.back().coordinates;
  quantised_.resize(count * screened);
  steps_.resize(count);
  for (Depth& depth : depths_) {
    depth.biases.resize(count);
    depth.tails.resize(count);
  }
  for (Index atom = 0; atom < atoms_.rows(); ++atom) {
    const Real* values = atoms_[atom];
    Real peak = 1e-6;
    for (Index i = 0; i < screened; ++i) peak = std::max(peak, std::abs(values[i]));
    const float step = static_cast<float>(peak) / 127;
    steps_[atom] = step;
    std::int8_t* bytes =
        &quantised_[(atom - atom % screen_atoms) * screened + atom % screen_atoms * 4];
    std::int32_t bias = 0;
    double error = 0;
    Index i = 0;
    for (Depth& depth : depths_) {
      for (; i < depth.coordinates; ++i) {
        const int level = static_cast<int>(values[i] / step + Real(128.5)) - 128;
        bytes[i / 4 * screen_atoms * 4 + i % 4] = static_cast<std::int8_t>(level);
        bias -= 128 * level;
        error += (values[i] - level * step) * (values[i] - level * step);
      }
      const Real* end = values + atoms_.stride();
      depth.biases[atom] = bias;
      depth.tails[atom] = std::sqrt(std::inner_product(values + i, end, values + i, 0.0));
      depth.quantisation_error = std::max<float>(depth.quantisation_error, std::sqrt(error));
    }
  }
}

template <class Real>
void Pursuit<Real>::code(const Real* signals, const double* tolerances, Index count,
                         Index max_nonzero, Workspace& workspace, Emit emit) const {
  const Index stride = atoms_.stride();
  if (rotation_.rows() > 0) {
    Real* rotated = room(workspace.rotated, count * stride);
    multiply_rows(count, rows_at(signals, stride), times(rotation_), rotated, stride);
    signals = rotated;
  }
  std::vector<kernels::ScreeningDepth> depths;
  depths.reserve(depths_.size());
  for (const Depth& depth : depths_) {
    depths.push_back({depth.coordinates / 4, depth.biases.data(), depth.tails.data(),
                      depth.tail_energy, depth.quantisation_error});
  }
  const kernels::AtomTable<Real> table{
      atoms_[0],         atoms_.rows(), count_of(steps_), stride,        depths.back().quads,
      quantised_.data(), steps_.data(), energies_.data(), depths.data(), count_of(depths)};
  const Index rank = std::min(atoms_.rows(), atoms_.columns());
  const Index most = max_nonzero > 0 ? std::min(max_nonzero, rank) : rank;
  constexpr Index slots = kernels::screen_signals;
  const kernels::PursuitJob<Real> job{
      signals,
      tolerances,
      count,
      most,
      room(workspace.reals, slots * (most + 1) * (stride + most + 1)),
      room(workspace.ints, slots * (most + table.quads)),
      room(workspace.bounds, slots * (table.padded_count + table.padded_count / 4)),
      [](void* context, Index signal, const std::int32_t* atoms, const Real* values, Index size) {
        return (*static_cast<Emit*>(context))(signal, atoms, values, size);
      },
      &emit};
  if constexpr (std::is_same_v<Real, float>) {
    kernels::active().pursue_float(table, job);
  } else {
    kernels::active().pursue_double(table, job);
  }
}

template class Pursuit<float>;

namespace {

template <class Real>
SparseCodes code_rows(const ConstView& atoms, const ConstView& signals, const StoppingRule& rule,
                      Team& team) {
  struct Entry {
    std::int32_t signal;
    std::int32_t atom;
    double coefficient;
  };
  constexpr Index signals_a_task = 192;
  const Pursuit<Real> pursuit(atoms);
  const Index count = signals.shape.rows;
  SparseCodes codes;
  codes.offsets.resize(count + 1);
  std::vector<std::vector<Entry>> found(divide_up(count, signals_a_task));
  std::vector<typename Pursuit<Real>::Workspace> workspaces(team.size());

  const auto code_some = [&](Index task, int worker) {
    const Index first = task * signals_a_task;
    BasicMatrix<Real> rows(std::min(signals_a_task, count - first), signals.shape.columns);
    std::array<double, signals_a_task> lengths{};
    std::array<double, signals_a_task> tolerances{};
    for (Index i = 0; i < rows.rows(); ++i) {
      lengths[i] = copy_unit_row("signals must be finite", signals, first + i, rows[i]);
      if (rule.tolerances.empty() || lengths[i] == 0) continue;
      const double tolerance = rule.tolerances[rule.tolerances.size() == 1 ? 0 : first + i];
      tolerances[i] = tolerance / lengths[i] / lengths[i];
    }
    std::vector<Entry> entries;
    const auto keep = [&](Index i, const std::int32_t* chosen, const Real* values, Index size) {
      codes.offsets[first + i + 1] = size;
      for (Index j = 0; j < size; ++j) {
        entries.push_back({static_cast<std::int32_t>(first + i), chosen[j],
                           values[j] * lengths[i] / pursuit.length(chosen[j])});
      }
      return i % 8 != 0 || team.keep_going(worker);
    };
    pursuit.code(rows[0], tolerances.data(), rows.rows(), rule.max_nonzero, workspaces[worker],
                 keep);
    found[task] = std::move(entries);
  };
  team.run(count_of(found), code_some, 1);

  std::partial_sum(codes.offsets.begin(), codes.offsets.end(), codes.offsets.begin());
  codes.atoms.resize(codes.offsets.back());
  codes.coefficients.resize(codes.offsets.back());
  team.run(count_of(found), [&](Index task, int /*worker*/) {
    const std::vector<Entry>& entries = found[task];
    for (Index first = 0; first < count_of(entries);) {
      const std::int64_t* offsets = &codes.offsets[entries[first].signal];
      const Index end = first + offsets[1] - offsets[0];
      for (Index i = first; i < end; ++i) {
        Index place = offsets[0];  // in order of the atoms
        for (Index j = first; j < end; ++j) place += entries[j].atom < entries[i].atom ? 1 : 0;
        codes.atoms[place] = entries[i].atom;
        codes.coefficients[place] = entries[i].coefficient;
      }
      first = end;
    }
  });
  return codes;
}

}  // namespace
}  // namespace detail

SparseCodes pursuit(ConstView atoms, ConstView signals, const StoppingRule& rule,
                    const Execution& execution) {
  using namespace detail;
  require_matrix("atoms", atoms);
  require_matrix("signals", signals);
  require(atoms.shape.rows > 0, "atoms is empty");
  require(signals.shape.columns == atoms.shape.columns,
          "signals and atoms must have the same number of columns");
  require(rule.max_nonzero >= 0, "max_nonzero must not be negative");
  require(rule.max_nonzero > 0 || !rule.tolerances.empty() || signals.shape.rows == 0,
          "give tol, max_nonzero or both");
  require(rule.tolerances.size() <= 1 || count_of(rule.tolerances) == signals.shape.rows,
          "tol must be one number, or one for each signal");
  for (const double tolerance : rule.tolerances) require_at_least_zero("tol", tolerance);

  Team team(execution);
  const bool precise = atoms.type == SampleType::float64 || signals.type == SampleType::float64;
  SparseCodes codes = precise ? code_rows<double>(atoms, signals, rule, team)
                              : code_rows<float>(atoms, signals, rule, team);
  team.finish();
  return codes;
}

}  // namespace fdsc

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

using kernels::screen_block;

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

/// The most levels to a unit with which each coordinate fits a byte, and each span of an atom takes
/// no more than its half of a sum's 15 bits.
template <class Real>
float finest_levels(const BasicMatrix<Real>& atoms, Index coordinates, Index span) {
  constexpr double longest_span = 181;
  Real peak = 1e-3;
  double span_energy = 0;
  for (Index atom = 0; atom < atoms.rows(); ++atom) {
    const Real* values = atoms[atom];
    for (Index i = 0; i < coordinates; ++i) peak = std::max(peak, std::abs(values[i]));
    for (Index first = 0; first < coordinates; first += span) {
      const Real* begin = values + first;
      const Real* end = values + std::min(first + span, coordinates);
      span_energy = std::max(span_energy, std::inner_product(begin, end, begin, 0.0));
    }
  }
  return static_cast<float>(std::min(127.0 / peak, longest_span / std::sqrt(span_energy + 1e-9)));
}

}  // namespace

template <class Real>
Pursuit<Real>::Pursuit(const ConstView& atoms)
    : atoms_(atoms.shape.rows, atoms.shape.columns), lengths_(atoms.shape.rows) {
  for (Index i = 0; i < atoms_.rows(); ++i) {
    lengths_[i] = copy_unit_row("atoms must be finite", atoms, i, atoms_[i]);
  }
  rotate();
  if (depths_.empty()) depths_.emplace_back().coordinates = atoms_.stride();
  quantise();
}

template <class Real>
void Pursuit<Real>::rotate() {
  // The rotation pays if fewer vectors hold this share of the atoms' energy.
  constexpr double most_energy = 0.985;
  // Screening takes in at least the first share, and need not pass the second.
  constexpr double least_energy = 0.8;
  constexpr double enough_energy = 0.9999;
  constexpr Index depth_step = 4;
  // With more coordinates the second bound costs more, and leaves fewer atoms to score in full.
  constexpr Index second_bound_lead = 12;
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
    return round_up(needed, depth_step);
  };
  if (padded(holding(most_energy)) == atoms_.stride()) return;
  energies_.resize(atoms_.stride());
  for (Index i = 0; i < length; ++i) energies_[i] = directions.values[i] / total;
  const Index shallowest = holding(least_energy);
  const Index deepest = padded(holding(enough_energy));
  for (Index head = shallowest; head <= deepest; head += depth_step) {
    kernels::ScreeningDepth& depth = depths_.emplace_back();
    depth.coordinates = head;
    depth.closer = (std::min(padded(head + second_bound_lead), deepest) - shallowest) / depth_step;
    depth.tail_energy = std::accumulate(energies_.begin() + head, energies_.end(), Real{0});
  }
  rotation_ = directions.vectors.transposed();
  atoms_ = atoms_ * rotation_;
}

template <class Real>
void Pursuit<Real>::quantise() {
  const Index count = round_up(atoms_.rows(), kernels::screen_atoms);
  const Index stored = depths_.back().coordinates;
  const Index group = kernels::active().screen_group;

  // Shorter spans leave more of a sum's bits to each coordinate, but take time to add up.
  const Index span = stored <= 128 ? 128 : 32;
  levels_per_unit_ = finest_levels(atoms_, stored, span);

  levels_.assign((count + screen_block) * stored, 128);  // screening prefetches a block ahead
  tails_.resize(count * count_of(depths_));
  std::vector<double> errors(depths_.size());
  std::vector<Index> spans(depths_.size(), 1);
  for (Index atom = 0; atom < atoms_.rows(); ++atom) {
    const Real* values = atoms_[atom];
    const Index within = atom % screen_block;
    const Index block = atom - within;
    std::uint8_t* levels =
        &levels_[block * stored + within % group * screen_block + (within & -group)];
    double tail = std::inner_product(values, values + atoms_.stride(), values, 0.0, std::plus{},
                                     std::multiplies<double>{});
    double error = 0;
    Index squares = 0;
    for (Index d = 0, i = 0; d < count_of(depths_); ++d) {
      for (; i < depths_[d].coordinates; ++i) {
        const double value = values[i];
        const Index level = static_cast<Index>(value * levels_per_unit_ + 128.5) - 128;
        levels[(i & -group) * screen_block + (i & (group - 1))] =
            static_cast<std::uint8_t>(level + 128);
        const double gap = value * levels_per_unit_ - static_cast<double>(level);
        error += gap * gap;
        tail -= value * value;
        squares = ((i & (span - 1)) == 0 ? 0 : squares) + level * level;
        spans[d] = std::max(spans[d], squares);
      }
      if (d > 0) spans[d] = std::max(spans[d], spans[d - 1]);
      errors[d] = std::max(errors[d], error);
      // Coordinates that are normalised in floats can leave a length just over 1.
      const double length = std::sqrt(std::clamp(tail, 0.0, 1.0));
      tails_[d * count + atom] =
          static_cast<std::uint8_t>(std::ceil(length * kernels::tail_levels));
    }
  }
  for (Index d = 0; d < count_of(depths_); ++d) {
    kernels::ScreeningDepth& depth = depths_[d];
    depth.levels = levels_.data();
    depth.stored_coordinates = stored;
    depth.span = span;
    depth.padded_count = count;
    depth.tails = &tails_[d * count];
    depth.quantisation_error = static_cast<float>(std::sqrt(errors[d]) / levels_per_unit_);
    depth.longest_span = static_cast<float>(std::sqrt(spans[d]));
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
  const kernels::AtomTable<Real> table{atoms_[0],        atoms_.rows(),    stride,
                                       levels_per_unit_, energies_.data(), depths_.data(),
                                       count_of(depths_)};
  const Index padded_count = depths_.front().padded_count;
  const Index rank = std::min(atoms_.rows(), atoms_.columns());
  const Index most = max_nonzero > 0 ? std::min(max_nonzero, rank) : rank;
  // More signals at a time only serve to sort them by depth.
  const Index slots = depths_.size() > 1 ? kernels::most_slots : kernels::screen_signals;
  const kernels::PursuitJob<Real> job{
      signals,
      tolerances,
      count,
      most,
      slots,
      room(workspace.reals, slots * (most + 1) * (stride + most + 1)),
      room(workspace.chosen, slots * most),
      room(workspace.heads, kernels::screen_signals * 2 * stride),
      room(workspace.bounds, kernels::screen_signals * padded_count),
      room(workspace.listed, padded_count),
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

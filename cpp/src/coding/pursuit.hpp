#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "support/matrix.hpp"

namespace fdsc::detail {

/// Atoms, prepared for orthogonal matching pursuit.
template <class Real>
class Pursuit {
 public:
  /// One thread's scratch.
  struct Workspace {
    Buffer<Real> rotated;
    std::vector<Real, Untouched<Real>> reals;  // sized for the longest code, which is rare
    Buffer<std::int32_t> chosen;
    Buffer<std::int32_t> heads;
    Buffer<std::uint8_t> bounds;
    Buffer<std::int32_t> listed;
  };

  /// Receives one signal's code, over the unit atoms. Returns false to stop.
  using Emit = std::function<bool(Index signal, const std::int32_t* atoms, const Real* coefficients,
                                  Index count)>;

  explicit Pursuit(const ConstView& atoms);
  Pursuit(const Pursuit&) = delete;
  Pursuit& operator=(const Pursuit&) = delete;

  /// What an atom was divided by.
  double length(Index atom) const { return lengths_[atom]; }

  /// Signals are rows as long as the atoms, padded with zeros. A max_nonzero of 0 sets no limit.
  void code(const Real* signals, const double* tolerances, Index count, Index max_nonzero,
            Workspace& workspace, Emit emit) const;

 private:
  void rotate();
  void quantise();

  BasicMatrix<Real> atoms_;
  BasicMatrix<Real> rotation_;  // to principal coordinates; empty where they would save nothing
  Buffer<Real> energies_;       // in each of those
  std::vector<double> lengths_;
  std::vector<kernels::ScreeningDepth> depths_;  // these point into the next two
  Buffer<std::uint8_t> levels_;
  Buffer<std::uint8_t> tails_;
  float levels_per_unit_ = 0;
};

}  // namespace fdsc::detail

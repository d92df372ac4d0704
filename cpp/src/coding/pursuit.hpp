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
    Buffer<std::int32_t> ints;
    Buffer<float> bounds;
  };

  /// Receives one signal's code, over the unit atoms. Returns false to stop.
  using Emit = std::function<bool(Index signal, const std::int32_t* atoms, const Real* coefficients,
                                  Index count)>;

  explicit Pursuit(const ConstView& atoms);

  /// What an atom was divided by.
  double length(Index atom) const { return lengths_[atom]; }

  /// Signals are rows as long as the atoms, padded with zeros. A max_nonzero of 0 sets no limit.
  void code(const Real* signals, const double* tolerances, Index count, Index max_nonzero,
            Workspace& workspace, Emit emit) const;

 private:
  /// What kernels::ScreeningDepth points to.
  struct Depth {
    Index coordinates;
    Buffer<std::int32_t> biases;
    Buffer<float> tails;
    float tail_energy = 0;
    float quantisation_error = 0;
  };

  void rotate();
  void quantise();

  BasicMatrix<Real> atoms_;
  BasicMatrix<Real> rotation_;  // to principal coordinates; empty where they would save nothing
  Buffer<Real> energies_;       // in each of those
  std::vector<double> lengths_;
  std::vector<Depth> depths_;
  Buffer<std::int8_t> quantised_;
  Buffer<float> steps_;
};

}  // namespace fdsc::detail

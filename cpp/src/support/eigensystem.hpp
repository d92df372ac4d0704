// The factorisations. Only their source file sees Eigen.
#pragma once

#include <vector>

#include "support/matrix.hpp"

namespace fdsc::detail {

/// Largest first, with a vector in each row.
template <class Real>
struct Eigensystem {
  std::vector<Real> values;
  BasicMatrix<Real> vectors;
};

/// Of a symmetric matrix.
template <class Real>
Eigensystem<Real> eigensystem(const BasicMatrix<Real>& matrix);

/// After a few steps of orthogonal iteration, which take a fraction of the time. The vectors are
/// orthonormal, but those whose values lie close together are still mixed.
Eigensystem<float> rough_eigensystem(Matrix matrix, int steps);

/// Gram-Schmidt on the rows, in order. Returns what was left of each; a row of which no more than
/// `negligible` was left becomes zero.
std::vector<float> orthonormalise(Matrix& rows, float negligible);

/// The inverse of the Cholesky factor: it turns noise of this covariance into white noise.
Matrix whitener(const Matrix& covariance);

/// The principal directions of `count` rows of `length` values, about the origin.
template <class Real, class RowAt>
Eigensystem<Real> principal_directions(Index count, Index length, RowAt row_at) {
  constexpr Index enough_rows = 4096;
  const Index used = std::min(count, enough_rows);
  BasicMatrix<Real> sample(used, length);
  for (Index i = 0; i < used; ++i) std::copy_n(row_at(i * count / used), length, sample[i]);
  return eigensystem(sample.transposed() * sample);
}

}  // namespace fdsc::detail

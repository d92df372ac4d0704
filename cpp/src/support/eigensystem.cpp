#include "support/eigensystem.hpp"

#include <algorithm>
#include <limits>

// A host program may link another Eigen, built with other flags. Under its own name, ours cannot be
// merged with it.
#define Eigen fdsc_eigen
#define EIGEN_DONT_PARALLELIZE
#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

namespace fdsc::detail {
namespace {

template <class Real>
using Dense = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic>;

/// Eigen's columns are our rows.
template <class Real>
Dense<Real> from_symmetric(const BasicMatrix<Real>& matrix) {
  return Eigen::Map<const Dense<Real>, 0, Eigen::OuterStride<>>(matrix[0], matrix.rows(),
                                                                matrix.rows(), matrix.stride());
}

}  // namespace

template <class Real>
Eigensystem<Real> eigensystem(const BasicMatrix<Real>& matrix) {
  const Index size = matrix.rows();
  const Eigen::SelfAdjointEigenSolver<Dense<Real>> solver(from_symmetric(matrix));
  Eigensystem<Real> result{std::vector<Real>(size), BasicMatrix<Real>(size, size)};
  for (Index i = 0; i < size; ++i) {
    result.values[i] = std::max<Real>(solver.eigenvalues()[size - 1 - i], 0);
    std::copy_n(solver.eigenvectors().col(size - 1 - i).data(), size, result.vectors[i]);
  }
  return result;
}

template Eigensystem<float> eigensystem(const BasicMatrix<float>&);
template Eigensystem<double> eigensystem(const BasicMatrix<double>&);

Eigensystem<float> rough_eigensystem(Matrix matrix, int steps) {
  const Index size = matrix.rows();
  // A shift changes no vector, and keeps the weakest ones above float rounding.
  constexpr float shift_share = 3e-6F;
  float shift = std::numeric_limits<float>::min();
  for (Index i = 0; i < size; ++i) shift += shift_share * matrix[i][i];
  for (Index i = 0; i < size; ++i) matrix[i][i] += shift;

  std::vector<std::pair<float, Index>> order(size);  // by falling diagonal
  for (Index i = 0; i < size; ++i) order[i] = {-std::max(0.0F, matrix[i][i]), i};
  std::sort(order.begin(), order.end());
  Eigensystem<float> result{{}, Matrix(size, size)};
  for (Index i = 0; i < size; ++i) std::copy_n(matrix[order[i].second], size, result.vectors[i]);
  for (int step = 0; step < steps; ++step) {
    if (step > 0) result.vectors = result.vectors * matrix;
    result.values = orthonormalise(result.vectors, 0);
  }
  return result;
}

std::vector<float> orthonormalise(Matrix& rows, float negligible) {
  std::vector<float> lengths(rows.rows());
  kernels::active().orthonormalise(rows[0], rows.rows(), rows.stride(), negligible, lengths.data());
  return lengths;
}

Matrix whitener(const Matrix& covariance) {
  const Index size = covariance.rows();
  const Eigen::LLT<Dense<float>> factor(from_symmetric(covariance));
  const Dense<float> inverse = factor.matrixL().solve(Dense<float>::Identity(size, size));
  Matrix result(size, size);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j) result[i][j] = inverse(i, j);
  }
  return result;
}

}  // namespace fdsc::detail

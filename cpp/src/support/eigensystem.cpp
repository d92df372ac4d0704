#include "support/eigensystem.hpp"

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

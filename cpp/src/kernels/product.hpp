// A matrix product over rows that lie anywhere. A row's result does not depend on the others.
#pragma once

#include "kernels/simd.hpp"

namespace fdsc::kernels::FDSC_LEVEL {

template <int Rows, int Vectors, class Real>
inline void multiply_tile(const Product<Real>& p, Index row, Index column) {
  Vector<Real> sums[Rows][Vectors] = {};
  const Real* right = p.right + column;
  const Real* const* left = p.rows + row;
  for (Index k = 0; k < p.depth; ++k, right += p.right_stride) {
    Vector<Real> factors[Vectors];
    FDSC_UNROLL
    for (int v = 0; v < Vectors; ++v) factors[v] = load(right + v * lanes_of<Real>);
    FDSC_UNROLL
    for (int r = 0; r < Rows; ++r) {
      FDSC_UNROLL
      for (int v = 0; v < Vectors; ++v) sums[r][v] += left[r][k] * factors[v];
    }
  }
  Real* out = p.out + row * p.out_stride + column;
  const Index out_stride = p.out_stride;
  FDSC_UNROLL
  for (int r = 0; r < Rows; ++r) {
    FDSC_UNROLL
    for (int v = 0; v < Vectors; ++v) store(out + r * out_stride + v * lanes_of<Real>, sums[r][v]);
  }
}

template <int Rows, int Vectors, class Real>
inline void multiply_panel(const Product<Real>& p, Index row, Index column) {
  for (; row + Rows <= p.count; row += Rows) multiply_tile<Rows, Vectors>(p, row, column);
  if constexpr (Rows > 1) multiply_panel<Rows - 1, Vectors>(p, row, column);
}

template <class Real, int Vectors = tile_vectors>
inline void multiply_from(const Product<Real>& p, Index column) {
  constexpr Index panel = Vectors * lanes_of<Real>;
  for (; column + panel <= p.columns; column += panel) multiply_panel<6, Vectors>(p, 0, column);
  if constexpr (Vectors > 1) multiply_from<Real, Vectors - 1>(p, column);
}

template <class Real>
inline void multiply(const Product<Real>& product) {
  multiply_from(product, 0);
}

}  // namespace fdsc::kernels::FDSC_LEVEL

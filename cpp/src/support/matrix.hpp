// Rows of numbers, aligned and padded as the kernels want them.
#pragma once

#include <algorithm>
#include <array>
#include <new>
#include <type_traits>
#include <vector>

#include "kernels/kernels.hpp"

namespace fdsc::detail {

constexpr Index divide_up(Index value, Index step) { return (value + step - 1) / step; }
constexpr Index round_up(Index value, Index step) { return divide_up(value, step) * step; }
constexpr Index padded(Index count) { return round_up(count, kernels::width); }

template <class Container>
Index count_of(const Container& container) {
  return static_cast<Index>(container.size());
}

template <class T>
struct CacheAligned {
  using value_type = T;
  static constexpr std::align_val_t alignment{64};

  CacheAligned() = default;
  template <class Other>
  CacheAligned(const CacheAligned<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), alignment));
  }
  void deallocate(T* memory, std::size_t /*count*/) { ::operator delete(memory, alignment); }
  bool operator==(CacheAligned /*other*/) const { return true; }
  bool operator!=(CacheAligned /*other*/) const { return false; }
};

template <class T>
using Buffer = std::vector<T, CacheAligned<T>>;

/// Leaves new values unset, so memory that is never reached is never taken from the system.
template <class T>
struct Untouched : CacheAligned<T> {
  void construct(T* /*place*/) {}
};

/// Room for `count` values, in a buffer that is reused.
template <class T, class Allocator>
T* room(std::vector<T, Allocator>& buffer, Index count) {
  if (count_of(buffer) < count) buffer.resize(count);
  return buffer.data();
}

/// Starts as zeros, and the padding stays so.
template <class Real>
class BasicMatrix {
 public:
  BasicMatrix() = default;
  BasicMatrix(Index rows, Index columns)
      : rows_(rows), columns_(columns), values_(rows * padded(columns)) {}

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  Index stride() const { return padded(columns_); }
  Real* operator[](Index row) { return values_.data() + row * stride(); }
  const Real* operator[](Index row) const { return values_.data() + row * stride(); }

  BasicMatrix transposed() const {
    BasicMatrix result(columns_, rows_);
    // Rows of a fixed length, gathered from a strip that stays in the cache, go as vectors.
    const Index whole = rows_ / kernels::width * kernels::width;
    for (Index first = 0; first < whole; first += kernels::width) {
      for (Index j = 0; j < columns_; ++j) {
        std::array<Real, kernels::width> column;
        for (Index i = 0; i < kernels::width; ++i) column[i] = (*this)[first + i][j];
        std::copy(column.begin(), column.end(), result[j] + first);
      }
    }
    for (Index i = whole; i < rows_; ++i) {
      for (Index j = 0; j < columns_; ++j) result[j][i] = (*this)[i][j];
    }
    return result;
  }

 private:
  Index rows_ = 0;
  Index columns_ = 0;
  Buffer<Real> values_;
};

using Matrix = BasicMatrix<float>;

/// The whole of `right`, as a product's right-hand side. The caller adds the rows and the output.
template <class Real>
kernels::Product<Real> times(const BasicMatrix<Real>& right) {
  return {nullptr, 0, right.rows(), right[0], right.stride(), right.stride(), nullptr, 0};
}

/// Multiplies the rows that `row_at(i)` points to, into `out`.
template <class Real, class RowAt>
void multiply_rows(Index count, RowAt row_at, kernels::Product<Real> product, Real* out,
                   Index out_stride) {
  const kernels::Table& table = kernels::active();
  std::array<const Real*, 48> rows;  // few enough to stay in the first-level cache
  product.rows = rows.data();
  product.out_stride = out_stride;
  for (Index first = 0; first < count; first += count_of(rows)) {
    product.count = std::min(count - first, count_of(rows));
    product.out = out + first * out_stride;
    for (Index i = 0; i < product.count; ++i) rows[i] = row_at(first + i);
    if constexpr (std::is_same_v<Real, float>) {
      table.multiply_float(product);
    } else {
      table.multiply_double(product);
    }
  }
}

/// Rows at a constant distance, for multiply_rows().
template <class Real>
auto rows_at(const Real* first, Index stride) {
  return [=](Index i) { return first + i * stride; };
}

template <class Real>
BasicMatrix<Real> operator*(const BasicMatrix<Real>& left, const BasicMatrix<Real>& right) {
  BasicMatrix<Real> result(left.rows(), right.columns());
  multiply_rows(left.rows(), rows_at(left[0], left.stride()), times(right), result[0],
                result.stride());
  return result;
}

}  // namespace fdsc::detail

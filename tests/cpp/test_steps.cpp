// The single steps, each against a plain statement of what it does.
#include <algorithm>
#include <numeric>

#include "check.hpp"
#include "images.hpp"

namespace {

template <class Real>
double dot(const Stack<Real>& rows, Index a, Index b) {
  const Index length = rows.shape.columns;
  const Real* first = &rows.samples[a * length];
  return std::inner_product(first, first + length, &rows.samples[b * length], 0.0);
}

template <class Real>
Stack<Real> unit_rows(Index count, Index length) {
  std::mt19937 random(1);
  std::normal_distribution<Real> normal;
  Stack<Real> rows({count, length});
  for (Real& value : rows.samples) value = normal(random);
  for (Index row = 0; row < count; ++row) {
    const double norm = std::sqrt(dot(rows, row, row));
    for (Index i = 0; i < length; ++i) rows[row * length + i] /= norm;
  }
  return rows;
}

/// Signal i is 8 of atom i, less 2 of atom i + 50. The last signal is zero.
template <class Real>
void check_pursuit(double precision) {
  const Index length = 121;
  const Index count = 20;
  const Stack<Real> atoms = unit_rows<Real>(150, length);
  Stack<Real> signals({count + 1, length});
  for (Index i = 0; i < count * length; ++i) signals[i] = 8 * atoms[i] - 2 * atoms[i + 50 * length];

  const fdsc::SparseCodes codes = fdsc::pursuit(atoms.view(), signals.view(), {{1e-3}, 0});
  for (Index i = 0; i < count; ++i) {
    CHECK(codes.offsets[i + 1] == 2 * i + 2);
    CHECK(codes.atoms[2 * i] == i && codes.atoms[2 * i + 1] == i + 50);
    CHECK(std::hypot(codes.coefficients[2 * i] - 8, codes.coefficients[2 * i + 1] + 2) < precision);
  }
  CHECK(codes.offsets.back() == 2 * count);
  CHECK(fdsc::pursuit(atoms.view(), signals.view(), {{}, 1}).offsets.back() == count);
  CHECK_THROWS(fdsc::InvalidArgument, "", fdsc::pursuit(atoms.view(), signals.view(), {{1, 2}, 0}));
}

}  // namespace

TEST(the_bands_sum_to_the_image) {
  Stack<float> image = phantom({2, 33, 47});
  image[100] = NAN;
  Stack<float> low(image.shape), mid(image.shape), high(image.shape);
  fdsc::decompose(image.view(), low.view(), mid.view(), high.view());
  for (Index i = 0; i < image.size(); ++i) {
    CHECK(i == 100 ? std::isnan(low[i]) : std::abs(low[i] + mid[i] + high[i] - image[i]) < 1e-3);
  }
}

TEST(the_finest_pattern_falls_in_the_high_band) {
  Stack<float> image({31, 31});
  for (Index i = 0; i < image.size(); ++i) image[i] = i % 2 == 0 ? 101 : 99;
  Stack<float> low(image.shape), mid(image.shape), high(image.shape);
  fdsc::decompose(image.view(), low.view(), mid.view(), high.view());
  const Index centre = image.size() / 2;
  CHECK(std::abs(low[centre] - 100) < 0.01 && high[centre] > 0.5);
}

TEST(pruning_keeps_what_the_greedy_rule_keeps) {
  const Stack<float> rows = unit_rows<float>(600, 5);
  std::vector<Index> kept;
  for (Index row = 0; row < 600; ++row) {
    const auto too_similar = [&](Index other) { return dot(rows, row, other) >= 0.9; };
    if (std::none_of(kept.begin(), kept.end(), too_similar)) kept.push_back(row);
  }
  CHECK(kept.size() < 300 && fdsc::prune(rows.view(), 0.9) == kept);
}

TEST(pursuit_recovers_sparse_codes) {
  check_pursuit<float>(1e-4);
  check_pursuit<double>(1e-12);
}

TEST(composition_weighs_the_image_against_the_patches) {
  const Stack<float> image({4, 5}, 10);
  const Stack<float> patches({6, 9}, 1);
  Stack<float> result(image.shape);
  fdsc::compose(patches.view(), image.view(), 2, result.view());
  const std::array<int, 4> down{1, 2, 2, 1};
  const std::array<int, 5> across{1, 2, 3, 2, 1};
  for (Index i = 0; i < image.size(); ++i) {
    const double count = down[i / 5] * across[i % 5];
    CHECK(std::abs(result[i] - (20 + count) / (2 + count)) < 1e-5);
  }
  CHECK_THROWS(fdsc::InvalidArgument, "patches",
               fdsc::compose(image.view(), image.view(), 0, result.view()));
}

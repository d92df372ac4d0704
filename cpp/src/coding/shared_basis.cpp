// Noise and blur look the same after half a turn, and so, nearly, does the signal, whose groups are
// fitted to patches in every orientation. So the patches that the turn keeps and those that it
// negates are factorised apart, each in an eighth of the time.
#include "coding/shared_basis.hpp"

#include <cmath>
#include <numeric>

#include "support/eigensystem.hpp"

namespace fdsc::detail {
namespace {

/// The blur of the scan's reconstruction kernel, as a matrix on patches. The noise has passed the
/// same kernel, so past its peak its spectrum falls as the kernel's response does.
Matrix kernel_blur(const Spectrum& spectrum, Index side) {
  const Spectrum round = spectrum.isotropic();
  const Spectrum response = Spectrum::of([&](float down, float across) {
    constexpr int steps = 16;
    constexpr float scatter = 1.3F;  // of a measured spectrum, which is no fall
    float peak = std::numeric_limits<float>::min();
    for (int i = steps / 4; i <= steps; ++i) {
      peak = std::max(peak, round.at(down * i / steps, across * i / steps));
    }
    return std::sqrt(std::min(1.0F, scatter * round.at(down, across) / peak));
  });
  Matrix blur = response.covariance(side);
  for (Index i = 0; i < blur.rows(); ++i) {
    const float total = std::accumulate(blur[i], blur[i] + blur.columns(), 0.0F);
    for (Index j = 0; j < blur.columns(); ++j) blur[i][j] /= total;
  }
  return blur;
}

/// The covariance of all the groups together. Their leading atoms hold nearly all of it.
Matrix pooled_covariance(const Mixture& mixture) {
  constexpr Index used = kernels::width;
  Matrix atoms(mixture.groups() * used, mixture.side * mixture.side);
  for (Index i = 0; i < atoms.rows(); ++i) {
    mixture.copy_scaled(i / used, i % used, std::sqrt(mixture.weights[i / used]), atoms[i]);
  }
  return atoms.transposed() * atoms;
}

/// The noise of the detail band, between the pixels of a patch.
Matrix noise_covariance(const Spectrum& spectrum, Index side) {
  // A soft kernel leaves no noise at high frequencies, and whitening would blow up what is there.
  Spectrum detail = spectrum * Spectrum::detail_band();
  constexpr float floor_share = 0.015F;
  const float floor = floor_share * detail.variance();
  for (float& power : detail.power) power += floor;
  return detail.covariance(side);
}

/// Orthonormal rows that span the patches which half a turn multiplies by `sign`.
Matrix half_space(Index length, float sign) {
  Matrix rows((length + (sign > 0 ? 1 : 0)) / 2, length);
  for (Index i = 0; i < rows.rows(); ++i) {
    const Index opposite = length - 1 - i;
    rows[i][i] = i == opposite ? 1 : std::sqrt(0.5F);
    rows[i][opposite] = sign * rows[i][i];
  }
  return rows;
}

/// The shared coordinates within one half, with a row of pixels for each.
struct Half {
  std::vector<float> variances;
  Matrix from_pixels;
  Matrix from_atoms;
  Matrix to_pixels;
};

Half factorise(const Matrix& space, const Matrix& signal, const Matrix& blur, const Matrix& noise) {
  constexpr int steps = 4;  // with fewer, faint lesions keep less contrast
  const Matrix space_noise = space * noise;
  const Matrix space_blur = space * blur;
  const Matrix whiten = whitener(space_noise * space.transposed());
  const Matrix seen = whiten * space_blur;
  const Eigensystem<float> axes = rough_eigensystem(seen * signal * seen.transposed(), steps);
  const Matrix turn = axes.vectors * whiten;
  return {axes.values, turn * space, turn * space_blur, turn * space_noise};
}

SharedBasis interleave(const Half& even, const Half& odd) {
  const Index length = even.from_pixels.columns();
  SharedBasis basis{Matrix(length, length), Matrix(length, length), Matrix(length, length), {}};
  for (Index i = 0, evens = 0, odds = 0; i < length; ++i) {
    const bool is_even =
        odds == count_of(odd.variances) ||
        (evens < count_of(even.variances) && even.variances[evens] >= odd.variances[odds]);
    const Half& half = is_even ? even : odd;
    const Index row = is_even ? evens++ : odds++;
    basis.variances.push_back(half.variances[row]);
    std::copy_n(half.from_pixels[row], length, basis.from_pixels[i]);
    std::copy_n(half.from_atoms[row], length, basis.from_atoms[i]);
    std::copy_n(half.to_pixels[row], length, basis.to_pixels[i]);
  }
  basis.from_pixels = basis.from_pixels.transposed();
  basis.from_atoms = basis.from_atoms.transposed();
  return basis;
}

}  // namespace

SharedBasis shared_basis(const Mixture& mixture, const Spectrum& spectrum, Team& team) {
  const Index side = mixture.side;
  Matrix signal;
  Matrix blur;
  team.run(2, [&](Index task, int /*worker*/) {
    if (task == 0) {
      signal = pooled_covariance(mixture);
    } else {
      blur = kernel_blur(spectrum, side);
    }
  });
  std::array<Half, 2> halves;
  team.run(2, [&](Index i, int /*worker*/) {
    halves[i] = factorise(half_space(side * side, i == 0 ? 1 : -1), signal, blur,
                          noise_covariance(spectrum, side));
  });
  return interleave(halves[0], halves[1]);
}

}  // namespace fdsc::detail

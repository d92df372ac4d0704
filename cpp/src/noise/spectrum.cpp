#include "noise/spectrum.hpp"

#include <cmath>
#include <numeric>

#include "image/bands.hpp"
#include "support/checks.hpp"
#include "support/statistics.hpp"

namespace fdsc::detail {
namespace {

constexpr Index size = Spectrum::size;

/// The cosine transform over both axes, of values that are symmetric about the origin.
Spectrum transform(const Spectrum& values) {
  Matrix cosines(size, size);
  Matrix sines(size, size);
  Matrix plane(size, size);
  std::array<float, size> circle{};
  for (Index i = 0; i < size; ++i) circle[i] = static_cast<float>(std::cos(2 * pi * i / size));
  for (Index i = 0; i < Spectrum::bins; ++i) {
    const Index turn = (i / size) * (i % size);
    cosines[0][i] = circle[turn % size];
    sines[0][i] = circle[(turn + 3 * size / 4) % size];
    plane[0][i] = values.power[i];
  }
  const Matrix even = cosines * plane * cosines;
  const Matrix odd = sines * plane * sines;
  Spectrum result;
  for (Index i = 0; i < Spectrum::bins; ++i) result.power[i] = even[0][i] - odd[0][i];
  return result;
}

/// Measured on an impulse, so that the filters are written down only once.
Spectrum band_power(const float* (Bands::*band)(Index, Index) const) {
  constexpr Index centre = size / 2;
  Matrix impulse(size, size);
  impulse[centre][centre] = 1;
  Bands bands;
  bands.split(Slice(ConstView(impulse[0], {size, size})), {0, 0, size, size});
  Spectrum response;
  for (Index i = 0; i < Spectrum::bins; ++i) {
    response.power[i] = *(bands.*band)((i / size + centre) % size, (i + centre) % size);
  }
  const Spectrum gain = transform(response);
  return gain * gain;
}

}  // namespace

Spectrum Spectrum::white() {
  return of([](float /*down*/, float /*across*/) { return 1; });
}

const Spectrum& Spectrum::low_band() {
  static const Spectrum band = band_power(&Bands::low);
  return band;
}

const Spectrum& Spectrum::mid_band() {
  static const Spectrum band = band_power(&Bands::mid);
  return band;
}

const Spectrum& Spectrum::high_band() {
  static const Spectrum band = band_power(&Bands::high);
  return band;
}

const Spectrum& Spectrum::detail_band() {
  static const Spectrum band = band_power(&Bands::detail);
  return band;
}

float Spectrum::at(float down, float across) const {
  const float y = (down + 1) * size;
  const float x = (across + 1) * size;
  const auto row = static_cast<Index>(y);
  const auto column = static_cast<Index>(x);
  const auto along = [&](Index line) {
    const float* values = power.data() + line % size * size;
    return values[column % size] +
           (x - column) * (values[(column + 1) % size] - values[column % size]);
  };
  return along(row) + (y - row) * (along(row + 1) - along(row));
}

float Spectrum::variance() const {
  std::array<float, size> columns{};
  for (Index row = 0; row < size; ++row) {
    for (Index i = 0; i < size; ++i) columns[i] += power[row * size + i];
  }
  return static_cast<float>(std::accumulate(columns.begin(), columns.end(), 0.0) / bins);
}

Spectrum Spectrum::operator*(const Spectrum& other) const {
  Spectrum result;
  for (Index i = 0; i < bins; ++i) result.power[i] = power[i] * other.power[i];
  return result;
}

Spectrum Spectrum::normalised() const {
  Spectrum result = *this;
  const float total = variance();
  for (float& value : result.power) value /= total;
  return result;
}

Spectrum Spectrum::isotropic() const {
  return of([&](float v, float u) { return (at(v, u) + at(u, v) + at(-v, u) + at(-u, v)) / 4; });
}

Spectrum Spectrum::halved() const {
  return of([&](float down, float across) {
    double total = 0;
    // Four frequencies alias onto each, through the mean's own response.
    for (const float v : {down / 2, down / 2 + 0.5F}) {
      for (const float u : {across / 2, across / 2 + 0.5F}) {
        const float response = std::cos(float{pi} * v) * std::cos(float{pi} * u);
        total += at(v, u) * response * response / 4;
      }
    }
    return total;
  });
}

Matrix Spectrum::covariance(Index side) const {
  const Spectrum lags = transform(*this);
  Matrix result(side * side, side * side);
  for (Index i = 0; i < side * side; ++i) {
    float* entry = result[i];
    for (Index y = size + i / side; y > size + i / side - side; --y) {
      for (Index x = size + i % side; x > size + i % side - side; --x) {
        *entry++ = lags.power[y % size * size + x % size] / bins;
      }
    }
  }
  return result;
}

Spectrum spectrum_of(const NoiseModel& model) {
  for (const float value : model.spectrum) require_at_least_zero("noise spectrum", value);
  // The coders divide by the power, so no frequency is left with none at all.
  constexpr float floor = 1e-9F;
  const float peak = *std::max_element(model.spectrum.begin(), model.spectrum.end());
  require(peak > 0, "noise spectrum has no power");
  Spectrum given{model.spectrum};
  for (float& power : given.power) power = std::max(power / peak, floor);
  require((given * Spectrum::high_band()).variance() > 1e-6F * given.variance(),
          "noise spectrum has no power in the high band");
  return given.normalised();
}

}  // namespace fdsc::detail

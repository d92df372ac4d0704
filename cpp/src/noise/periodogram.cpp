#include "noise/periodogram.hpp"

#include <cmath>
#include <numeric>

#include "support/statistics.hpp"
#include "support/views.hpp"

namespace fdsc::detail {
namespace {

using kernels::block_size;

constexpr Index size = Spectrum::size;
constexpr Index window_side = 3 * block_size;
/// A steeper taper leaks less between far frequencies, and blurs near ones more.
constexpr double taper_power = 1.3;
/// More windows steady the spectrum; these leave about 4% of error in a bin.
constexpr Index most_windows = 640;

class Periodogram {
 public:
  Periodogram() : tapered_(window_side, 2 * size) {
    for (Index i = 0; i < window_side; ++i) {
      const double taper = std::pow(std::sin(pi * (i + 0.5) / window_side), taper_power);
      for (Index k = 0; k < size; ++k) {
        tapered_[i][k] = static_cast<float>(taper * std::cos(2 * pi * i * k / size));
        tapered_[i][size + k] = static_cast<float>(taper * std::sin(2 * pi * i * k / size));
      }
    }
    transposed_ = tapered_.transposed();
  }

  /// Adds the power of one window of a plane, scaled to `weight` so that no edge can dominate.
  void add(const float* corner, Index stride, float weight, Spectrum& total) const {
    Matrix across(window_side, 2 * size);
    multiply_rows(window_side, rows_at(corner, stride), times(tapered_), across[0], 2 * size);
    const Matrix both = transposed_ * across;
    Spectrum own;
    for (Index v = 0; v < size; ++v) {
      for (Index u = 0; u < size; ++u) {
        const float real = both[v][u] - both[size + v][size + u];
        const float imaginary = both[v][size + u] + both[size + v][u];
        own.power[v * size + u] = real * real + imaginary * imaginary;
      }
    }
    const float scale = weight / own.variance();
    for (Index i = 0; i < Spectrum::bins; ++i) total.power[i] += scale * own.power[i];
  }

  /// What add() gives, on average, for the detail band of white noise.
  Spectrum of_white_noise() const {
    Matrix leakage(size, size);
    Matrix band(size, size);
    for (Index k = 0; k < size; ++k) {
      const float real = std::accumulate(transposed_[k], transposed_[k] + window_side, 0.0F);
      const float imaginary =
          std::accumulate(transposed_[size + k], transposed_[size + k] + window_side, 0.0F);
      for (Index i = 0; i < size; ++i) {
        leakage[i][(i + k) % size] = real * real + imaginary * imaginary;
      }
    }
    std::copy_n(Spectrum::detail_band().power.data(), Spectrum::bins, band[0]);
    Spectrum result;
    std::copy_n((leakage * band * leakage)[0], Spectrum::bins, result.power.data());
    return result;
  }

 private:
  Matrix tapered_;  // cosines, then sines
  Matrix transposed_;
};

struct Window {
  Index slice;
  Index block;  // the middle one of nine
  float trust;
};

std::vector<Window> flattest_windows(const std::vector<SurveyedSlice>& slices) {
  // All that are trusted this far count alike: the very flattest understate the mid band.
  constexpr float trusted = 0.2F;
  std::vector<Window> windows;
  for (Index slice = 0; slice < count_of(slices); ++slice) {
    const Survey& survey = slices[slice].survey;
    for (const Index block : survey.grid().sample()) {
      if (!survey.shows_noise(block)) continue;
      const Index row = block / survey.grid().columns();
      const Index column = block % survey.grid().columns();
      float trust = trusted;
      for (Index i = 0; i < 9; ++i) {
        const Index y = mirrored(row + i / 3 - 1, survey.grid().rows());
        const Index x = mirrored(column + i % 3 - 1, survey.grid().columns());
        trust = std::min(
            trust, survey.trust(y * survey.grid().columns() + x) + survey.trust(block) / 1000);
      }
      windows.push_back({slice, block, trust});
    }
  }
  if (windows.empty()) return windows;
  std::vector<float> trusts;
  trusts.reserve(windows.size());
  for (const Window& window : windows) trusts.push_back(window.trust);
  const float enough = quantile(trusts, 0.95);
  windows.erase(std::remove_if(windows.begin(), windows.end(),
                               [&](const Window& window) {
                                 return window.trust < enough || window.trust == 0;
                               }),
                windows.end());
  std::vector<Window> chosen;
  for (const Index i : spread_evenly(count_of(windows), most_windows)) chosen.push_back(windows[i]);
  const float best = quantile(trusts, 1);
  for (Window& window : chosen) window.trust /= best;
  return chosen;
}

/// The detail band holds almost nothing of the lowest frequencies, and most of that is anatomy. So
/// they get no more than the ring around them; CT noise has less there, and white noise as much.
Spectrum with_low_frequencies_capped(const Spectrum& spectrum) {
  const Spectrum detail = (spectrum * Spectrum::detail_band()).normalised();
  const float mean_frequency =
      (detail * Spectrum::of([](float v, float u) { return std::hypot(v, u); })).variance();
  constexpr float ring_share = 0.55F;  // a smaller ring lets more anatomy in
  const float ring = ring_share * mean_frequency;
  constexpr int directions = 16;
  float cap = 0;
  for (int i = 0; i < directions; ++i) {
    const auto angle = static_cast<float>(pi * i / directions);
    cap += spectrum.at(ring * std::sin(angle), ring * std::cos(angle)) / directions;
  }
  return Spectrum::of([&](float down, float across) {
    const float power = spectrum.at(down, across);
    return std::hypot(down, across) < ring ? std::min(power, cap) : power;
  });
}

}  // namespace

Spectrum measure_spectrum(const std::vector<SurveyedSlice>& slices, Team& team) {
  const std::vector<Window> windows = flattest_windows(slices);
  if (windows.empty()) return Spectrum::white();
  static const Periodogram periodogram;
  static const Spectrum white = periodogram.of_white_noise();

  constexpr Index windows_a_task = 32;
  std::vector<Spectrum> sums(divide_up(count_of(windows), windows_a_task));
  team.run(count_of(sums), [&](Index task, int /*worker*/) {
    Bands bands;
    for (Index i = task; i < count_of(windows); i += count_of(sums)) {
      const auto& [slice, survey] = slices[windows[i].slice];
      const Index block = windows[i].block;
      const Index top = (block / survey.grid().columns() - 1) * block_size;
      const Index left = (block % survey.grid().columns() - 1) * block_size;
      bands.split(slice, {top, left, window_side, window_side});
      periodogram.add(bands.detail(top, left), bands.stride(), windows[i].trust, sums[task]);
    }
  });
  Spectrum measured;
  for (Index i = 0; i < Spectrum::bins; ++i) {
    for (const Spectrum& sum : sums) measured.power[i] += sum.power[i] / white.power[i];
  }
  // A few windows cannot be trusted for a direction.
  constexpr float windows_for_direction = 30;
  const float directed = count_of(windows) / (count_of(windows) + windows_for_direction);
  const Spectrum round = measured.isotropic();
  for (Index i = 0; i < Spectrum::bins; ++i) {
    measured.power[i] = round.power[i] + directed * (measured.power[i] - round.power[i]);
  }
  return with_low_frequencies_capped(measured).normalised();
}

}  // namespace fdsc::detail

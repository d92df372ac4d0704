// The noise's spectrum, with no need of flat places. A least-squares estimate of the noise leaves
// an error that is unrelated to the image, so its cross-spectrum with the image is that of the
// noise itself, however much structure lies on top.
#include "noise/periodogram.hpp"

#include <cmath>
#include <limits>
#include <numeric>
#include <tuple>

#include "noise/remover.hpp"
#include "support/scratch.hpp"
#include "support/statistics.hpp"

namespace fdsc::detail {
namespace {

constexpr Index size = Spectrum::size;
constexpr Index window_side = 24;
/// A steeper taper leaks less between far frequencies, and blurs near ones more.
constexpr double taper_power = 1.3;
/// Windows lie this far apart, in squares about the surest blocks.
constexpr Index window_step = 13;
constexpr Index square_side = 64;
/// More steady the spectrum; these leave about 5% of error in a bin.
constexpr Index most_squares = 32;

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

  /// The products of a window with the cosines and sines, across and then down.
  struct Transform {
    Matrix across;
    Matrix both;
  };

  void transform(const float* corner, Index stride, Transform& out) const {
    if (out.both.rows() == 0) out = {{window_side, 2 * size}, {2 * size, 2 * size}};
    multiply_rows(window_side, rows_at(corner, stride), times(tapered_), out.across[0], 2 * size);
    multiply_rows(2 * size, rows_at(transposed_[0], transposed_.stride()), times(out.across),
                  out.both[0], 2 * size);
  }

  /// Adds `weight` times the cross-power of two windows' transforms.
  static void add(const Matrix& a, const Matrix& b, float weight, Spectrum& total) {
    for (Index v = 0; v < size; ++v) {
      for (Index u = 0; u < size; ++u) {
        const auto real = [&](const Matrix& m) { return m[v][u] - m[size + v][size + u]; };
        const auto imaginary = [&](const Matrix& m) { return m[v][size + u] + m[size + v][u]; };
        total.power[v * size + u] += weight * (real(a) * real(b) + imaginary(a) * imaginary(b));
      }
    }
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

struct Square {
  Index slice;
  Region region;
  float doubt;
};

/// Evenly spread over the object's surer blocks, where the least structure disturbs the measure.
std::vector<Square> choose_squares(const std::vector<Slice>& slices,
                                   const std::vector<NoiseLevel>& levels) {
  constexpr Index margin = (square_side - kernels::level_block) / 2;
  std::vector<Square> all;
  std::vector<float> doubts;
  for (Index slice = 0; slice < count_of(slices); ++slice) {
    const auto& [down, across, blocks] = levels[slice].readings();
    for (Index i = 0; levels[slice].is_noisy() && i < count_of(blocks); ++i) {
      if (!blocks[i].noisy || !levels[slice].in_object(blocks[i])) continue;
      const Region block{down.begin(i / across.count), across.begin(i % across.count),
                         kernels::level_block, kernels::level_block};
      all.push_back({slice, block.grown(margin).within(slices[slice].shape()), blocks[i].doubt});
      doubts.push_back(blocks[i].doubt);
    }
  }
  if (all.empty()) return all;
  const float enough = quantile(std::move(doubts), 0.25);
  const auto is_doubtful = [&](const Square& square) { return square.doubt > enough; };
  all.erase(std::remove_if(all.begin(), all.end(), is_doubtful), all.end());
  std::vector<Square> chosen;
  for (const Index i : spread_evenly(count_of(all), most_squares)) chosen.push_back(all[i]);
  return chosen;
}

struct Memory {
  Remover remover;
  Bands image;
  Bands noise;
  Periodogram::Transform of_image;
  Periodogram::Transform of_noise;
};

struct CrossPower {
  Spectrum sum;  // in units of the noise's variance
  /// Of the flattest window's detail band, in the same units.
  float least_energy = std::numeric_limits<float>::max();
};

/// Over a square's windows. A window counts less as its structure outweighs its noise.
CrossPower cross_power(const Periodogram& periodogram, const Slice& slice, const NoiseLevel& level,
                       const Region& square, Memory& memory) {
  const Shape span{std::max(square.rows, window_side), std::max(square.columns, window_side)};
  memory.image.split(slice, {square.top, square.left, span.rows, span.columns});
  memory.noise.split(Slice(memory.remover.noise(Preset::fast, {&slice}, level, 1, square)),
                     {0, 0, span.rows, span.columns});
  CrossPower total;
  for (Index y = 0; y + window_side <= span.rows; y += window_step) {
    for (Index x = 0; x + window_side <= span.columns; x += window_step) {
      const Region window{square.top + y, square.left + x, window_side, window_side};
      const float* image = memory.image.detail(window.top, window.left);
      const auto sigma = static_cast<float>(
          level.sigma_at(window.top + window_side / 2.0F, window.left + window_side / 2.0F));
      float energy = 0;
      for (Index i = 0; i < window_side * window_side; ++i) {
        const float value =
            image[i / window_side * memory.image.stride() + i % window_side] / sigma;
        energy += value * value / (window_side * window_side);
      }
      const float weight = 1 / (sigma * sigma * std::max(energy * energy, 1.0F));
      periodogram.transform(image, memory.image.stride(), memory.of_image);
      periodogram.transform(memory.noise.detail(y, x), memory.noise.stride(), memory.of_noise);
      Periodogram::add(memory.of_image.both, memory.of_noise.both, weight, total.sum);
      total.least_energy = std::min(total.least_energy, energy);
    }
  }
  return total;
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

/// The white or ramp-filtered noise, behind a Gaussian kernel, that is nearest to a texture.
Spectrum plain_spectrum(const Texture& texture) {
  constexpr int kernels = 20;
  Spectrum nearest = Spectrum::white();
  float least = std::numeric_limits<float>::max();
  for (int i = 0; i < 2 * kernels; ++i) {
    const bool is_ramp = i >= kernels;
    const float fall = 0.5F * (i % kernels) * (i % kernels);  // to a roll-off at 0.1 cycles/pixel
    const auto power = [&](float down, float across) {
      const float frequency = std::hypot(down, across);
      return (is_ramp ? frequency + 0.01F : 1) * std::exp(-fall * frequency * frequency);
    };
    const Spectrum spectrum = Spectrum::of(power).normalised();
    const Texture own = texture_of(spectrum);
    const float distance = std::hypot(own[0] - texture[0], own[1] - texture[1]);
    if (distance < least) std::tie(least, nearest) = std::tie(distance, spectrum);
  }
  return nearest;
}

}  // namespace

Spectrum measure_spectrum(const std::vector<Slice>& slices, const std::vector<NoiseLevel>& levels,
                          Team& team) {
  const std::vector<Square> squares = choose_squares(slices, levels);
  static const Periodogram periodogram;
  static const Spectrum white = periodogram.of_white_noise();
  std::vector<CrossPower> sums(squares.size());
  Scratch<Memory> memory(team);
  team.run(count_of(squares), [&](Index i, int worker) {
    const auto& [slice, region, doubt] = squares[i];
    sums[i] = cross_power(periodogram, slices[slice], levels[slice], region, memory[worker]);
  });
  Spectrum measured;
  for (Index i = 0; i < Spectrum::bins; ++i) {
    for (const CrossPower& one : sums) measured.power[i] += one.sum.power[i] / white.power[i];
  }
  // A few squares cannot be trusted for a direction.
  constexpr float squares_for_direction = 3;
  const float directed = count_of(squares) / (count_of(squares) + squares_for_direction);
  const Spectrum round = measured.isotropic();
  for (Index i = 0; i < Spectrum::bins; ++i) {
    const float power = round.power[i] + directed * (measured.power[i] - round.power[i]);
    measured.power[i] = std::max(power, 0.0F);
  }
  if (measured.variance() == 0) return Spectrum::white();
  const Spectrum capped = with_low_frequencies_capped(measured);
  if (capped.variance() == 0) return Spectrum::white();

  // The remover takes a few hundredths of any structure for noise. Where structure is strong in
  // every window, that outweighs the noise itself, and a plain shape is nearer the truth.
  constexpr float trusted_energy = 1.5F;
  constexpr float useless_energy = 4;
  float energy = useless_energy;
  for (const CrossPower& one : sums) energy = std::min(energy, one.least_energy);
  Spectrum result = capped.normalised();
  if (energy <= trusted_energy) return result;
  const float distrust = (energy - trusted_energy) / (useless_energy - trusted_energy);
  const Spectrum plain = plain_spectrum(levels[squares[0].slice].typical_texture());
  for (Index i = 0; i < Spectrum::bins; ++i) {
    result.power[i] += distrust * (plain.power[i] - result.power[i]);
  }
  return result;
}

}  // namespace fdsc::detail

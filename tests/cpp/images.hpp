// Small images, and the denoisers that the tests share.
#pragma once

#include <cmath>
#include <cstring>
#include <fdsc/fdsc.hpp>
#include <random>
#include <vector>

using fdsc::Index;

constexpr double sigma = 20;

template <class T>
struct Stack {
  fdsc::Shape shape;
  std::vector<T> samples;

  explicit Stack(fdsc::Shape extent, T value = {})
      : shape(extent), samples(extent.slices * extent.rows * extent.columns, value) {}

  template <class Other>
  explicit Stack(const Stack<Other>& other)
      : shape(other.shape), samples(other.samples.begin(), other.samples.end()) {}

  Index size() const { return static_cast<Index>(samples.size()); }
  T& operator[](Index i) { return samples[i]; }
  T operator[](Index i) const { return samples[i]; }
  fdsc::View view() { return {samples.data(), shape}; }
  fdsc::ConstView view() const { return {samples.data(), shape}; }

  /// Bit for bit, so that NaN equals NaN.
  bool operator==(const Stack& other) const {
    return size() == other.size() &&
           std::memcmp(samples.data(), other.samples.data(), size() * sizeof(T)) == 0;
  }
};

/// Water at 1000 with a dense disc and a fatty bar, in whole numbers that every type but uint8
/// holds.
inline Stack<float> phantom(fdsc::Shape shape = {45, 59}, double noise = sigma, unsigned seed = 0) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal;
  Stack<float> image(shape);
  for (Index i = 0; i < image.size(); ++i) {
    const double y = static_cast<double>(i / shape.columns % shape.rows) / shape.rows;
    const double x = static_cast<double>(i % shape.columns) / shape.columns;
    const double disc = std::hypot(y - 0.4, x - 0.4) < 0.2 ? 200 : 0;
    const double bar = std::abs(x - 0.8) < 0.05 ? -100 : 0;
    image[i] = std::round(1000 + disc + bar + noise * normal(random));
  }
  return image;
}

template <class A, class B>
double rms_difference(const Stack<A>& a, const Stack<B>& b) {
  double sum = 0;
  for (Index i = 0; i < a.size(); ++i) sum += std::pow(1.0 * a[i] - b[i], 2);
  return std::sqrt(sum / a.size());
}

inline fdsc::Options white_noise(fdsc::Preset preset = fdsc::Preset::fast,
                                 fdsc::Method method = fdsc::Method::automatic) {
  fdsc::Options options;
  options.method = method;
  options.preset = preset;
  options.noise = sigma;
  return options;
}

/// FD-SC2, then each preset of the others. They are prepared once, which matters under emulation.
inline const std::vector<fdsc::Denoiser>& every_denoiser() {
  using fdsc::Method;
  using fdsc::Preset;
  static const std::vector<fdsc::Denoiser> all = [] {
    std::vector<fdsc::Denoiser> made{fdsc::Denoiser(white_noise(Preset::fast, Method::fdsc2))};
    for (const Method method : {Method::learned, Method::grouped}) {
      for (const Preset preset : {Preset::fast, Preset::balanced, Preset::best}) {
        made.emplace_back(white_noise(preset, method));
      }
    }
    return made;
  }();
  return all;
}

inline const fdsc::Denoiser& quick_denoiser() { return every_denoiser()[1]; }

template <class Out = float, class In>
Stack<Out> denoised(const Stack<In>& image, const fdsc::Denoiser& denoiser = quick_denoiser(),
                    const fdsc::Execution& execution = {}) {
  Stack<Out> result(image.shape);
  denoiser(image.view(), result.view(), execution);
  return result;
}

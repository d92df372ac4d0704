// Iterative reconstruction (ordered-subsets SART) of a low-dose parallel-beam scan, with and
// without fdsc as its prior. Images hold attenuation for each mm, not HU.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fdsc/fdsc.hpp>
#include <limits>
#include <random>
#include <vector>

namespace {

constexpr double pi = 3.141592653589793;
constexpr int side = 128;
constexpr double pixel_mm = 2;
constexpr int bins = 186;  // as wide as pixels, and enough for the diagonal
constexpr int angles = 180;
constexpr int subsets = 15;
constexpr int passes = 20;
constexpr double water = 0.02;
constexpr double photons = 2e4;  // for each ray

using Values = std::vector<float>;

Values make_phantom() {
  struct Ellipse {
    double x, y, width, height, hu;
  };
  const std::vector<Ellipse> ellipses{
      {0, 0, 58, 44, -100}, {0, 0, 52, 38, 40}, {-22, -6, 22, 20, 110}, {-26, -8, 5, 5, 30},
      {0, 26, 8, 8, 600},   {8, 10, 4, 4, 250}, {26, -12, 10, 6, -900}, {30, 12, 9, 12, 150}};
  Values image(side * side);
  for (const Ellipse& e : ellipses) {
    for (int y = 0; y < side; ++y) {
      for (int x = 0; x < side; ++x) {
        const double radius =
            std::hypot((x - side / 2.0 - e.x) / e.width, (y - side / 2.0 - e.y) / e.height);
        const double inside =
            std::clamp((1 - radius) * std::min(e.width, e.height) / 2 + 0.5, 0.0, 1.0);
        image[y * side + x] += inside * (water * (1 + e.hu / 1000) - image[y * side + x]);
      }
    }
  }
  return image;
}

/// Calls visit(pixel, ray, length) for the two rays that each pixel lies between, at each angle.
template <class Visit>
void trace(int first_angle, int angle_step, Visit visit) {
  for (int angle = first_angle; angle < angles; angle += angle_step) {
    const double cos = std::cos(pi * angle / angles);
    const double sin = std::sin(pi * angle / angles);
    for (int y = 0; y < side; ++y) {
      for (int x = 0; x < side; ++x) {
        const double position = (x - side / 2.0) * cos + (y - side / 2.0) * sin + bins / 2.0;
        const int bin = static_cast<int>(position);
        visit(y * side + x, angle * bins + bin, pixel_mm * (bin + 1 - position));
        visit(y * side + x, angle * bins + bin + 1, pixel_mm * (position - bin));
      }
    }
  }
}

Values project(const Values& image, int first_angle = 0, int angle_step = 1) {
  Values rays(angles * bins);
  trace(first_angle, angle_step,
        [&](int pixel, int ray, double length) { rays[ray] += length * image[pixel]; });
  return rays;
}

Values scan(const Values& truth) {
  std::mt19937 random(0);
  Values rays = project(truth);
  for (float& ray : rays) {
    const int counted = std::poisson_distribution<int>(photons * std::exp(-ray))(random);
    ray = std::log(photons / std::max(counted, 1));
  }
  return rays;
}

void sart_pass(const Values& measured, Values& image) {
  static const Values ray_lengths = project(Values(side * side, 1));
  constexpr double step = subsets / (angles * pixel_mm);
  for (int subset = 0; subset < subsets; ++subset) {
    const Values predicted = project(image, subset, subsets);
    trace(subset, subsets, [&](int pixel, int ray, double length) {
      if (length == 0) return;
      image[pixel] += step * length * (measured[ray] - predicted[ray]) / ray_lengths[ray];
    });
  }
}

double error_hu(const Values& image, const Values& truth) {
  double sum = 0;
  for (int i = 0; i < side * side; ++i) sum += std::pow(image[i] - truth[i], 2);
  return std::sqrt(sum / (side * side)) * 1000 / water;
}

}  // namespace

int main() {
  const Values truth = make_phantom();
  const Values measured = scan(truth);

  // Plain SART is at its best when stopped early, so it is given its best pass.
  Values image(side * side);
  double plain_error = std::numeric_limits<double>::infinity();
  for (int pass = 0; pass < passes; ++pass) {
    sart_pass(measured, image);
    plain_error = std::min(plain_error, error_hu(image, truth));
  }
  std::printf("SART, best pass: RMS error %.1f HU\n", plain_error);

  // Small steps at a fixed level hold down the error at edges, which a level read anew can miss.
  const fdsc::View view(image.data(), {side, side});
  fdsc::Image input(view);
  input.noise_level = 0.7 * fdsc::noise_sigma(view);
  fdsc::Options options;
  options.strength = 0.25;
  const fdsc::Denoiser prior(options);
  for (int pass = 0; pass < passes; ++pass) {
    sart_pass(measured, image);
    prior(input, view);
  }
  std::printf("SART with fdsc, last pass: RMS error %.1f HU\n", error_hu(image, truth));
}

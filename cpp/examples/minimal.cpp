// Denoises a noisy disc of water in air.
#include <cmath>
#include <cstdio>
#include <fdsc/fdsc.hpp>
#include <random>
#include <vector>

int main() {
  constexpr int side = 256;
  const auto truth = [](int i) {
    return std::hypot(i / side - 128, i % side - 128) < 100 ? 0 : -1000;
  };
  std::vector<float> pixels(side * side);
  std::mt19937 random(0);
  std::normal_distribution<float> noise(0, 30);
  for (int i = 0; i < side * side; ++i) pixels[i] = truth(i) + noise(random);

  const auto print_error = [&](const char* name) {
    double sum = 0;
    for (int i = 0; i < side * side; ++i) sum += std::abs(pixels[i] - truth(i));
    std::printf("%s: mean error %.1f HU\n", name, sum / (side * side));
  };
  print_error("noisy");
  const fdsc::View image(pixels.data(), {side, side});
  fdsc::denoise(image, image);
  print_error("denoised");
}

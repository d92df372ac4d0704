// Stored results, so that a change of pixels is always a decision. They also take the sanitizers
// through every coder, preset and way of stating the noise.
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "check.hpp"
#include "images.hpp"

namespace {

using fdsc::Method;
using fdsc::Preset;

/// Wider than one tile.
constexpr fdsc::Shape plane{48, 136};
constexpr Index area = plane.rows * plane.columns;
const fdsc::Execution execution{3, {}};

/// Air, a body with a lesion, a bone and fine bars, a corner of padding, and correlated noise of
/// about 20 HU. It is all in integers, as the standard's distributions differ between libraries.
Stack<float> drawn(Index slices = 1, unsigned seed = 0, Index lesion = 40) {
  std::mt19937 random(seed);
  Stack<float> image({slices, plane.rows, plane.columns});
  std::vector<Index> white(image.size() + plane.columns + 1);
  for (Index& value : white) {
    for (int i = 0; i < 4; ++i) value += static_cast<Index>(random() % 29) - 14;
  }
  for (Index i = 0; i < image.size(); ++i) {
    const Index y = i % area / plane.columns;
    const Index x = i % plane.columns;
    const auto within = [&](Index row, Index column, Index radius) {
      return (y - row) * (y - row) + (x - column) * (x - column) < radius * radius;
    };
    Index value = within(24, 80, 64) ? 1000 : 150;
    if (within(20, 50, 8)) value += lesion;
    if (within(30, 80 + i / area, 6)) value += 600;
    if (y > 10 && y < 30 && x > 100 && x < 124 && x % 4 < 2) value += 120;
    value += white[i] + (white[i + 1] + white[i + plane.columns]) / 2;
    image[i] = x + y < 14 ? NAN : static_cast<float>(value);
  }
  return image;
}

constexpr double steps_a_unit = 32;

/// Writes a 16-bit PGM picture, with 0 at padding.
void save(const Stack<float>& image, const std::filesystem::path& path) {
  std::ofstream file(path, std::ios::binary);
  file << "P5 " << plane.columns << ' ' << plane.rows << " 65535\n";
  for (const float value : image.samples) {
    const long steps = std::isnan(value) ? 0 : std::lround(value * steps_a_unit);
    file.put(static_cast<char>(steps >> 8)).put(static_cast<char>(steps));
  }
  CHECK(file.flush().good());
}

/// Another instruction set or compiler rounds otherwise, which now and then tips an 8-bit code or
/// the choice of an atom. The tolerances allow for that, in HU: on average, and at any one pixel.
/// With FDSC_RENEW_GOLDEN set, the picture is replaced first.
void compare(const std::string& name, const Stack<float>& result) {
  constexpr double mean_tolerance = 0.25;  // one tipped code changes the codes after it
  constexpr double largest_tolerance = 4;
  const auto path = std::filesystem::u8path(FDSC_GOLDEN "/" + name + ".pgm");
  if (std::getenv("FDSC_RENEW_GOLDEN") != nullptr) save(result, path);
  std::ifstream stored(path, std::ios::binary);
  stored.ignore(100, '\n');
  double mean = 0;
  double largest = 0;
  for (const float value : result.samples) {
    const int high_byte = stored.get();
    const double steps = std::isnan(value) ? 0 : std::round(value * steps_a_unit);
    const double difference = std::abs(256 * high_byte + stored.get() - steps) / steps_a_unit;
    mean += difference / area;
    largest = std::max(largest, difference);
  }
  if (mean <= mean_tolerance && largest <= largest_tolerance) return;
  throw std::logic_error(name + ".pgm differs by " + std::to_string(mean) + " HU, and at most by " +
                         std::to_string(largest) + ". If that is meant, build renew_golden.");
}

fdsc::Options with(Method method, Preset preset = Preset::balanced) {
  fdsc::Options options;
  options.method = method;
  options.preset = preset;
  return options;
}

void compare(const std::string& name, const fdsc::Options& options) {
  compare(name, denoised(drawn(), fdsc::Denoiser(options), execution));
}

}  // namespace

TEST(golden_learned_fast) { compare("learned_fast", with(Method::learned, Preset::fast)); }
TEST(golden_learned_balanced) { compare("learned_balanced", with(Method::learned)); }
TEST(golden_learned_best) { compare("learned_best", with(Method::learned, Preset::best)); }
TEST(golden_grouped_fast) { compare("grouped_fast", with(Method::grouped, Preset::fast)); }
TEST(golden_grouped_balanced) { compare("grouped_balanced", with(Method::grouped)); }
TEST(golden_grouped_best) { compare("grouped_best", with(Method::grouped, Preset::best)); }
TEST(golden_fdsc2) { compare("fdsc2", with(Method::fdsc2)); }

TEST(golden_with_the_low_band_cleaned) {
  fdsc::Options options = with(Method::learned);
  options.strength = 2;
  compare("learned_strong", options);
  options.method = Method::grouped;
  options.preset = Preset::fast;
  compare("grouped_strong", options);
}

TEST(golden_with_neighbours) {
  fdsc::Options options;
  options.neighbours = true;
  Stack<float> result(plane);
  fdsc::Denoiser(options).part(drawn(5).view(), 2, result.view(), execution);
  compare("neighbours", result);
}

TEST(golden_with_a_map_and_a_target) {
  Stack<float> image = drawn();
  Stack<float> map(plane);
  for (Index i = 0; i < area; ++i) map[i] = static_cast<float>(i % plane.columns) / 4;
  fdsc::Image input(image.view());
  input.noise_level = map.view();
  fdsc::Options options;
  options.target_noise = 8;
  fdsc::denoise(input, image.view(), options, execution);
  compare("map_and_target", image);
}

TEST(golden_joint) {
  constexpr int count = 6;
  std::vector<Stack<float>> volumes;
  std::vector<fdsc::View> views;
  volumes.reserve(count);
  views.reserve(count);
  for (int v = 0; v < count; ++v) views.push_back(volumes.emplace_back(drawn(1, v, 30 * v)).view());
  fdsc::Denoiser().joint({views.begin(), views.end()}, 0, views, execution);
  compare("joint", volumes[3]);
}

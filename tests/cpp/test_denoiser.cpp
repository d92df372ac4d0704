// Options, noise and errors.
#include <algorithm>
#include <cstdlib>

#include "check.hpp"
#include "images.hpp"

using fdsc::InvalidArgument;

TEST(every_method_and_preset_removes_noise) {
  const fdsc::Shape shape{70, 90};
  for (const fdsc::Denoiser& denoiser : every_denoiser()) {
    CHECK(rms_difference(denoised(phantom(shape), denoiser), phantom(shape, 0)) < 0.8 * sigma);
  }
}

TEST(one_call_needs_no_settings) {
  Stack<float> image = phantom({96, 96});
  fdsc::denoise(image.view(), image.view());
  CHECK(rms_difference(image, phantom(image.shape, 0)) < 0.7 * sigma);
}

TEST(strength_zero_returns_the_input) {
  fdsc::Options options = white_noise();
  options.strength = 0;
  CHECK(denoised(phantom(), fdsc::Denoiser(options)) == phantom());
}

TEST(a_call_leaves_nothing_behind_for_the_next) {
  for (const fdsc::Denoiser& denoiser : every_denoiser()) {
    const Stack<float> first = denoised(phantom({20, 30}), denoiser);
    Stack<float> other = phantom({40, 50}, 2 * sigma);
    other[500] = NAN;
    other[600] = 1e10F;
    for (const fdsc::Denoiser& another : every_denoiser()) denoised(other, another);
    CHECK(denoised(phantom({20, 30}), denoiser) == first);
  }
}

TEST(the_noise_is_measured_and_mapped) {
  const Stack<float> image = phantom({128, 128});
  const fdsc::NoiseModel model = fdsc::estimate_noise(image.view());
  CHECK(std::abs(model.sigma / sigma - 1) < 0.25);
  Stack<float> map(image.shape);
  fdsc::noise_map(image.view(), model, map.view());
  CHECK(rms_difference(map, Stack<float>(image.shape, sigma)) < 0.3 * sigma);

  CHECK(fdsc::noise_sigma(image.view()) == model.sigma);

  fdsc::Options options = white_noise(fdsc::Preset::fast, fdsc::Method::grouped);
  options.noise = model;
  const Stack<float> with_model = denoised(image, fdsc::Denoiser(options));
  options.noise = {};
  CHECK(denoised(image, fdsc::Denoiser(options)) == with_model);
}

TEST(parts_of_a_series_join_without_a_seam) {
  const fdsc::Denoiser& denoiser = quick_denoiser();
  const Index reach = denoiser.reach(1, 0.7);
  CHECK(reach > 0 && denoiser.reach(0, 0) == 0);
  const Stack<float> series = phantom({2 * reach + 3, 40, 40});
  fdsc::Image input(series.view());
  input.slice_spacing = 1;
  input.pixel_spacing = 0.7;
  Stack<float> whole(series.shape);
  denoiser(input, whole.view());

  Stack<float> middle({40, 40});
  input.pixels = {&series.samples[middle.size()], {2 * reach + 1, 40, 40}};
  denoiser.part(input, reach, middle.view());
  CHECK(std::equal(middle.samples.begin(), middle.samples.end(), &whole[(reach + 1) * 1600]));
  CHECK_THROWS(InvalidArgument, "first", denoiser.part(input, 2 * reach + 1, middle.view()));
}

TEST(an_unrelated_slice_is_no_neighbour_from_either_side) {
  fdsc::Options options = white_noise();
  options.neighbours = true;
  const fdsc::Denoiser denoiser(options);
  const auto with_and_without = [&](const Stack<float>& pair) {
    return std::pair(denoised(pair, denoiser), denoised(pair));
  };
  Stack<float> pair = phantom({2, 64, 64});
  const auto [together, apart] = with_and_without(pair);
  CHECK(!(together == apart));
  for (Index i = pair.size() / 2; i < pair.size(); ++i) pair[i] += i / 6 % 2 == 0 ? 900 : 0;
  const auto [offered, alone] = with_and_without(pair);
  CHECK(offered == alone);
}

TEST(tiles_and_padding_change_no_bit) {
  Stack<float> image = phantom({70, 290});
  for (Index i = 0; i < image.size(); i += 97) image[i] = NAN;
  fdsc::Options options;
  options.preset = fdsc::Preset::fast;
  const fdsc::Denoiser denoiser(options);
  CHECK(denoised(image, denoiser, {1, {}}) == denoised(image, denoiser, {7, {}}));
}

TEST(a_level_may_be_given_and_a_target_reached) {
  const Stack<float> image = phantom({64, 64});
  const Stack<float> truth = phantom(image.shape, 0);
  fdsc::Image input(image.view());
  Stack<float> result(image.shape);
  const Stack<float> no_noise(image.shape);
  input.noise_level = no_noise.view();
  fdsc::denoise(input, result.view());
  CHECK(result == image);

  input.noise_level = sigma;
  fdsc::Options options;
  options.target_noise = 0.7 * sigma;
  fdsc::denoise(input, result.view(), options);
  CHECK(std::abs(rms_difference(result, truth) / sigma - 0.7) < 0.07);
}

TEST(volumes_are_denoised_together_in_place) {
  std::vector<Stack<float>> volumes;
  std::vector<fdsc::Image> inputs;
  std::vector<fdsc::View> outputs;
  volumes.reserve(6);
  for (unsigned seed = 0; seed < 6; ++seed) volumes.push_back(phantom({61, 66}, sigma, seed));
  for (Stack<float>& volume : volumes) {
    inputs.emplace_back(volume.view());
    outputs.push_back(volume.view());
  }
  const fdsc::Denoiser denoiser;
  const Stack<float> alone = denoised(volumes[2], denoiser);
  const Stack<float> truth = phantom(alone.shape, 0);
  denoiser.joint(inputs, 0, outputs);
  CHECK(rms_difference(volumes[2], truth) < 0.8 * rms_difference(alone, truth));

  inputs[4].pixels.shape.rows = 60;
  CHECK_THROWS(InvalidArgument, "volume 4", denoiser.joint(inputs, 0, outputs));
}

TEST(a_wrong_option_is_refused_by_name) {
  const auto refuses = [](const char* name, auto member, auto value) {
    fdsc::Options options;
    options.*member = value;
    return throws<InvalidArgument>(name, [&] { fdsc::Denoiser{options}; });
  };
  for (const double value : {-1.0, 1.0 * NAN, 1.0 * INFINITY}) {
    CHECK(refuses("strength", &fdsc::Options::strength, value));
    CHECK(refuses("noise", &fdsc::Options::noise, value));
    CHECK(refuses("water", &fdsc::Options::water, value));
    CHECK(refuses("gamma", &fdsc::Options::gamma, value));
    CHECK(refuses("eta", &fdsc::Options::eta, value));
  }
  CHECK(refuses("spectrum", &fdsc::Options::noise, fdsc::NoiseModel{}));
  CHECK(refuses("method", &fdsc::Options::method, static_cast<fdsc::Method>(-1)));
  CHECK_THROWS(InvalidArgument, "dictionary",
               fdsc::Denoiser(fdsc::Dictionary::builtin(), white_noise({}, fdsc::Method::learned)));
}

TEST(a_wrong_view_is_refused_before_anything_is_written) {
  const Stack<float> image = phantom();
  Stack<float> output(image.shape);
  const auto refuses = [&](const char* words, const fdsc::Image& input, int threads = 0) {
    return throws<InvalidArgument>(words,
                                   [&] { quick_denoiser()(input, output.view(), {threads, {}}); });
  };
  const float* pixels = image.samples.data();
  CHECK(refuses("empty", fdsc::ConstView(pixels, {0, 5})));
  CHECK(refuses("empty", fdsc::ConstView(pixels, {5, -5})));
  CHECK(refuses("limit", fdsc::ConstView(pixels, {1, fdsc::max_side + 1})));
  CHECK(refuses("limit", fdsc::ConstView(pixels, {fdsc::max_side, fdsc::max_side})));
  CHECK(refuses("no data", fdsc::ConstView(static_cast<float*>(nullptr), image.shape)));
  CHECK(refuses("output", fdsc::ConstView(pixels, {5, 5})));
  CHECK(refuses("threads", image.view(), -1));
  fdsc::Image input(image.view());
  input.mask = image.view();
  CHECK(refuses("mask", input));
  input = image.view();
  input.slice_spacing = -1;
  CHECK(refuses("slice_spacing", input));
  CHECK(output == Stack<float>(image.shape));
}

TEST(the_instruction_set_is_the_forced_one_or_the_widest) {
  const char* forced = std::getenv("FDSC_SIMD");
  const std::string expected = forced != nullptr ? forced : fdsc::instruction_sets().back();
  CHECK(fdsc::instruction_set() == expected);
}

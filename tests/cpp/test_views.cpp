// The host's memory: layouts, sample types and padding.
#include <algorithm>
#include <limits>

#include "check.hpp"
#include "images.hpp"

namespace {

constexpr float untouched = -12345;

/// Denoises in place inside a larger buffer, which must change nowhere else.
void check_layout(const fdsc::Denoiser& denoiser, const Stack<float>& image,
                  fdsc::Strides strides) {
  const fdsc::Shape shape = image.shape;
  const auto laid_out = [&](const Stack<float>& stack) {
    Stack<float> buffer({1, 8 * image.size()}, untouched);
    for (Index i = 0; i < stack.size(); ++i) {
      const Index row = i / shape.columns;
      buffer[buffer.size() / 2 + row / shape.rows * strides.slice + row % shape.rows * strides.row +
             i % shape.columns * strides.column] = stack[i];
    }
    return buffer;
  };
  Stack<float> buffer = laid_out(image);
  const fdsc::View view(&buffer[buffer.size() / 2], shape, strides);
  denoiser(view, view);
  CHECK(buffer == laid_out(denoised(image, denoiser)));
}

template <class Sample>
void check_rounding(const Stack<float>& image) {
  constexpr float lowest = std::numeric_limits<Sample>::lowest();
  constexpr float highest = std::numeric_limits<Sample>::max();
  const Stack<float> exact = denoised(image);
  const Stack<Sample> rounded = denoised<Sample>(image);
  Index clamped = 0;
  for (Index i = 0; i < image.size(); ++i) {
    CHECK(std::abs(rounded[i] - std::clamp(exact[i], lowest, highest)) <= 0.51);
    clamped += exact[i] < lowest || exact[i] > highest ? 1 : 0;
  }
  CHECK(clamped > 0 && clamped < image.size());
}

Stack<float> shifted(Stack<float> image, float offset) {
  for (float& sample : image.samples) sample += offset;
  return image;
}

}  // namespace

TEST(any_strides_give_the_same_pixels_in_place) {
  const Stack<float> image = phantom({2, 21, 34});
  for (const fdsc::Denoiser& denoiser : every_denoiser()) {
    check_layout(denoiser, image, {714, 34, 1});
    check_layout(denoiser, image, {34, 68, 1});  // slices across y, as in RTK
    check_layout(denoiser, image, {1, 2, 42});   // column-major
    check_layout(denoiser, image, {-1600, -75, -2});
  }
}

TEST(the_output_may_overlap_the_input) {
  Stack<float> buffer = phantom({3, 20, 30});
  Stack<float> input({2, 20, 30});
  std::copy_n(buffer.samples.begin(), input.size(), input.samples.begin());
  quick_denoiser()(fdsc::View(&buffer[0], input.shape), {&buffer[7], input.shape});
  const Stack<float> expected = denoised(input);
  CHECK(std::equal(expected.samples.begin(), expected.samples.end(), &buffer[7]));
}

TEST(the_output_may_be_the_map_of_the_level_or_the_mask) {
  const Stack<float> image = phantom({2, 40, 150});
  const fdsc::Denoiser denoiser;
  Stack<float> map({3, 40, 150}, sigma);
  Stack<float> expected(image.shape);
  fdsc::Image input(image.view());
  input.noise_level = fdsc::ConstView(&map[0], image.shape);
  denoiser(input, expected.view());
  denoiser(input, {&map[6000], image.shape}, {1, {}});
  CHECK(std::equal(expected.samples.begin(), expected.samples.end(), &map[6000]));

  const Stack<float> dark = shifted(phantom({40, 150}), -1000);  // half of it is written as 0
  const fdsc::Denoiser& tiled = every_denoiser().back();
  Stack<std::uint8_t> mask(dark.shape, 1);
  input = dark.view();
  input.mask = mask.view();
  tiled(input, mask.view(), {1, {}});
  CHECK(mask == denoised<std::uint8_t>(dark, tiled));
}

TEST(input_types_agree) {
  const Stack<float> image = phantom();
  const Stack<float> expected = denoised(image);
  CHECK(denoised(Stack<std::int16_t>(image)) == expected);
  CHECK(denoised(Stack<std::uint16_t>(image)) == expected);
  CHECK(rms_difference(denoised<double>(Stack<double>(image)), expected) < 1e-3);
}

TEST(integers_work_in_place) {
  Stack<std::int16_t> image(shifted(phantom(), -1000));
  const auto expected = denoised<std::int16_t>(image);
  CHECK(!(image == expected));
  quick_denoiser()(image.view(), image.view());
  CHECK(image == expected);
}

TEST(integer_outputs_are_rounded_and_clamped) {
  check_rounding<std::int16_t>(shifted(phantom(), 31700));
  check_rounding<std::int16_t>(shifted(phantom(), -33800));
  check_rounding<std::uint16_t>(shifted(phantom(), -1000));
  check_rounding<std::uint16_t>(shifted(phantom(), 64500));
  check_rounding<std::uint8_t>(shifted(phantom(), -930));
}

TEST(padding_is_never_read_and_comes_back_as_it_is) {
  const Stack<float> image = phantom();
  Stack<std::uint8_t> mask(image.shape);
  for (Index i = 0; i < mask.size(); ++i) mask[i] = i % image.shape.columns > 9 && i % 97 != 0;
  const auto padded = [&](Stack<float> stack, float padding) {
    for (Index i = 0; i < stack.size(); ++i) stack[i] = mask[i] != 0 ? stack[i] : padding;
    return stack;
  };
  for (const fdsc::Denoiser& denoiser : every_denoiser()) {
    const Stack<float> expected = denoised(padded(image, NAN), denoiser);
    CHECK(expected == padded(expected, NAN));
    CHECK(rms_difference(padded(expected, 0), padded(phantom(image.shape, 0), 0)) < 0.9 * sigma);
    CHECK(denoised(padded(image, INFINITY), denoiser) == padded(expected, INFINITY));

    Stack<float> masked = padded(image, -3e38F);
    fdsc::Image input(masked.view());
    input.mask = mask.view();
    denoiser(input, masked.view());
    CHECK(masked == padded(expected, -3e38F));
  }
}

TEST(a_constant_around_the_field_of_view_is_padding) {
  Stack<std::int16_t> image(phantom({64, 64}));
  const auto outside = [](Index i) {
    const Index y = i / 64;
    return std::hypot(y - 31.5, i % 64 - 31.5) > 32;
  };
  for (Index i = 0; i < image.size(); ++i) image[i] = outside(i) ? -2000 : image[i];
  const auto result = denoised<std::int16_t>(image);
  for (Index i = 0; i < image.size(); ++i) CHECK(outside(i) ? result[i] == -2000 : result[i] > 800);
}

TEST(tiny_and_odd_sizes_work) {
  fdsc::Options estimating = white_noise();
  estimating.noise = {};
  std::vector<fdsc::Denoiser> denoisers = every_denoiser();
  denoisers.emplace_back(estimating);
  for (const fdsc::Denoiser& denoiser : denoisers) {
    for (const fdsc::Shape shape :
         {fdsc::Shape{1, 1}, {1, 37}, {37, 1}, {2, 3}, {3, 7, 5}, {17, 16}, {3, 261}, {261, 3}}) {
      CHECK(rms_difference(denoised(phantom(shape), denoiser), phantom(shape)) < 5 * sigma);
    }
    for (const float constant : {0.0F, 1000.0F, NAN}) {
      const Stack<float> flat({19, 23}, constant);
      CHECK(denoised(flat, denoiser) == flat);
    }
  }
}

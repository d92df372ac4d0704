// The C interface gives what the C++ one does, and turns every exception into a status.
#include <fdsc/fdsc.h>

#include <algorithm>
#include <cerrno>
#include <future>

#include "check.hpp"
#include "images.hpp"
#include "scratch.hpp"

namespace {

template <class T>
fdsc_view c_view(const Stack<T>& stack, int type = FDSC_FLOAT32) {
  const fdsc::Shape shape = stack.shape;
  return fdsc_contiguous(stack.samples.data(), type, shape.slices, shape.rows, shape.columns);
}

fdsc_image c_image(const Stack<float>& stack) { return {c_view(stack), {}, 0, 0, 0, {}}; }

fdsc_options quick_options() {
  fdsc_options options = fdsc_default_options();
  options.preset = FDSC_PRESET_FAST;
  options.noise_sigma = sigma;
  return options;
}

bool says(const char* words) { return std::strstr(fdsc_last_error(), words) != nullptr; }
bool refused(fdsc_status status, const char* words) {
  return status == FDSC_INVALID_ARGUMENT && says(words);
}

}  // namespace

TEST(c_has_the_same_defaults) {
  const Stack<float> image = phantom();
  const Stack<float> expected = denoised(image, fdsc::Denoiser());
  const fdsc_image input = c_image(image);
  const fdsc_options defaults = fdsc_default_options();
  for (const fdsc_options* options : {&defaults, static_cast<const fdsc_options*>(nullptr)}) {
    const Stack<float> result(image.shape);
    const fdsc_view output = c_view(result);
    CHECK(fdsc_denoise(&input, &output, options, nullptr) == FDSC_OK && result == expected);
  }
  CHECK(std::string(fdsc_version()) == fdsc::version());
  CHECK(fdsc_default_threads() == fdsc::default_threads());
}

TEST(c_passes_on_options_noise_masks_and_strides) {
  const Stack<float> image = phantom({64, 64});
  Stack<std::uint8_t> mask(image.shape, 1);
  std::fill_n(mask.samples.begin(), 100, 0);
  fdsc::Image masked(image.view());
  masked.mask = mask.view();
  const fdsc::NoiseModel model = fdsc::estimate_noise(masked, 1000);
  Stack<float> expected_map(image.shape);
  fdsc::noise_map(masked, model, expected_map.view(), 1000);
  Stack<std::int16_t> expected(image.shape);
  fdsc::denoise(masked, {&expected[0], image.shape, {0, 1, 64}},
                {fdsc::Method::fdsc2, fdsc::Preset::balanced, 0.9, model, 1000, 0.2, 3, {}, {}});

  const fdsc_image input{c_view(image), c_view(mask, FDSC_UINT8), 0, 0, 0, {}};
  fdsc_noise_model c_model;
  CHECK(fdsc_estimate_noise(&input, 1000, nullptr, &c_model) == FDSC_OK);
  CHECK(c_model.sigma == model.sigma);
  const Stack<float> map(image.shape);
  const fdsc_view map_view = c_view(map);
  for (const fdsc_noise_model* given : {&c_model, static_cast<fdsc_noise_model*>(nullptr)}) {
    CHECK(fdsc_noise_map(&input, given, &map_view, 1000, nullptr) == FDSC_OK &&
          map == expected_map);
  }

  const fdsc_options options{
      FDSC_METHOD_FDSC2, FDSC_PRESET_BALANCED, 0.9, -1, &c_model, 1000, 0.2, 3, 0, 0};
  Stack<std::int16_t> result(image.shape);
  const fdsc_view transposed{&result[0], FDSC_INT16, {1, 64, 64}, {0, 1, 64}};
  CHECK(fdsc_denoise(&input, &transposed, &options, nullptr) == FDSC_OK && result == expected);
}

TEST(c_passes_on_the_spacing) {
  Stack<float> series = phantom({3, 40, 40});
  Stack<float> expected(series.shape);
  fdsc::Image spaced(series.view());
  spaced.slice_spacing = 1;
  spaced.pixel_spacing = 3;
  quick_denoiser()(spaced, expected.view());
  const fdsc_options options = quick_options();
  const fdsc_image input{c_view(series), {}, 1, 3, 0, {}};
  CHECK(fdsc_denoise(&input, &input.pixels, &options, nullptr) == FDSC_OK && series == expected);
}

TEST(c_passes_on_levels_neighbours_parts_and_joint_volumes) {
  const Stack<float> series = phantom({3, 40, 40});
  fdsc::Options options;
  options.preset = fdsc::Preset::fast;
  options.neighbours = true;
  fdsc_options c_options = fdsc_default_options();
  c_options.preset = FDSC_PRESET_FAST;
  c_options.neighbours = FDSC_NEIGHBOURS_ALWAYS;
  fdsc_denoiser* denoiser = nullptr;
  CHECK(fdsc_denoiser_create(nullptr, &c_options, &denoiser) == FDSC_OK);
  int reach = 0;
  CHECK(fdsc_denoiser_reach(denoiser, 0, 0, &reach) == FDSC_OK && reach == 2);

  fdsc::Image input(series.view());
  fdsc_image c_input = c_image(series);
  Stack<float> expected({40, 40});
  const Stack<float> result(expected.shape);
  const fdsc_view output = c_view(result);
  fdsc::Denoiser(options).joint({input}, 1, {expected.view()});
  CHECK(fdsc_denoiser_joint(denoiser, &c_input, 1, 1, &output, nullptr) == FDSC_OK);
  CHECK(result == expected);
  fdsc_denoiser_free(denoiser);

  options.target_noise = c_options.target_noise = 5;
  input.noise_level = c_input.noise_level = 15;
  fdsc::Denoiser(options).part(input, 1, expected.view());
  CHECK(fdsc_denoiser_create(nullptr, &c_options, &denoiser) == FDSC_OK);
  CHECK(fdsc_denoiser_part(denoiser, &c_input, 1, &output, nullptr) == FDSC_OK);
  CHECK(result == expected);
  c_input.noise_levels = c_view(series);
  CHECK(refused(fdsc_denoiser_part(denoiser, &c_input, 1, &output, nullptr), "not both"));
  fdsc_denoiser_free(denoiser);
  CHECK(std::string(fdsc_weights_digest()) == fdsc::weights_digest());
}

TEST(slow_build_save_and_load_through_c) {
  const Scratch scratch;
  const std::string path = scratch / "a.fdsc";
  const Stack<float> reference = phantom({16, 16}, 2);
  const fdsc_image image = c_image(reference);
  const fdsc_build_options options{4, 0.95, 30, 5};
  fdsc_dictionary* dictionary = nullptr;
  const fdsc_execution one_thread{1, nullptr, nullptr};
  CHECK(fdsc_dictionary_build(&image, 1, &options, &one_thread, &dictionary) == FDSC_OK);
  CHECK(fdsc_dictionary_save(dictionary, path.c_str()) == FDSC_OK);
  fdsc_dictionary_free(dictionary);
  const auto expected = fdsc::Dictionary::build({reference.view()}, {4, 0.95, 30, 5}, {3, {}});
  CHECK(fdsc::Dictionary::load(path).to_bytes() == expected.to_bytes());

  fdsc_dictionary_info info;
  CHECK(fdsc_dictionary_load(path.c_str(), &dictionary) == FDSC_OK);
  CHECK(fdsc_dictionary_describe(dictionary, &info) == FDSC_OK);
  CHECK(info.patch_size == 4 && info.atom_count == expected.atom_count());
  CHECK(info.group_count == expected.group_count());
  CHECK(info.mid[5] == expected.mid()[5] && info.high[5] == expected.high()[5]);

  const fdsc_options quick = quick_options();
  fdsc_denoiser* denoiser = nullptr;
  CHECK(fdsc_denoiser_create(dictionary, &quick, &denoiser) == FDSC_OK);
  fdsc_dictionary_free(dictionary);  // the denoiser outlives it
  Stack<float> noisy = phantom();
  const fdsc_image input = c_image(noisy);
  CHECK(fdsc_denoiser_run(denoiser, &input, &input.pixels, nullptr) == FDSC_OK);
  fdsc_denoiser_free(denoiser);
  CHECK(noisy == denoised(phantom(), fdsc::Denoiser(expected, white_noise())));
}

TEST(c_reports_each_failure_by_its_status) {
  fdsc_dictionary* builtin = nullptr;
  CHECK(fdsc_dictionary_builtin(&builtin) == FDSC_OK);
  fdsc_dictionary* dictionary = builtin;
  CHECK(fdsc_dictionary_load("no/such.fdsc", &dictionary) == FDSC_FILE_ERROR && errno == ENOENT);
  CHECK(says("no/such.fdsc") && dictionary == nullptr);
  CHECK(fdsc_dictionary_from_bytes("FDSCDICT", 8, &dictionary) == FDSC_FORMAT_ERROR);
  fdsc_dictionary_free(builtin);

  Stack<float> image = phantom();
  fdsc_image input = c_image(image);
  const fdsc_options options = quick_options();
  const auto with_progress = [&](int (*progress)(double, void*), void* context) {
    const fdsc_execution execution{2, progress, context};
    return fdsc_denoise(&input, &input.pixels, &options, &execution);
  };
  int calls = 0;
  const auto once = [](double, void* count) -> int { return ++*static_cast<int*>(count) < 2; };
  CHECK(with_progress(once, &calls) == FDSC_CANCELLED && calls == 2);
  CHECK(with_progress([](double, void*) -> int { throw std::bad_alloc(); }, nullptr) ==
        FDSC_OUT_OF_MEMORY);
  CHECK(with_progress([](double, void*) -> int { throw std::exception(); }, nullptr) ==
        FDSC_INTERNAL_ERROR);
  input.pixels.type = 99;
  CHECK(refused(with_progress(nullptr, nullptr), "sample type"));
}

TEST(c_refuses_wrong_options) {
  const auto create = [](auto member, auto value) {
    fdsc_options options = quick_options();
    options.*member = value;
    fdsc_denoiser* denoiser = nullptr;
    return fdsc_denoiser_create(nullptr, &options, &denoiser);
  };
  const fdsc_noise_model model{};
  CHECK(refused(create(&fdsc_options::method, 4), "method"));
  CHECK(refused(create(&fdsc_options::preset, -1), "preset"));
  CHECK(refused(create(&fdsc_options::noise_sigma, NAN), "noise"));
  CHECK(refused(create(&fdsc_options::noise_model, &model), "not both"));
}

TEST(c_refuses_null_and_keeps_a_message_for_each_thread) {
  const Stack<float> image = phantom();
  const fdsc_image input = c_image(image);
  fdsc_dictionary* dictionary = nullptr;
  CHECK(refused(fdsc_dictionary_builtin(nullptr), "dictionary is NULL"));
  CHECK(refused(fdsc_dictionary_build(nullptr, 1, nullptr, nullptr, &dictionary), "references"));
  CHECK(refused(fdsc_dictionary_load(nullptr, &dictionary), "path"));
  CHECK(refused(fdsc_dictionary_save(nullptr, "a"), "dictionary"));
  CHECK(refused(fdsc_dictionary_describe(nullptr, nullptr), "dictionary"));
  CHECK(refused(fdsc_estimate_noise(&input, 0, nullptr, nullptr), "model"));
  CHECK(refused(fdsc_noise_map(&input, nullptr, nullptr, 0, nullptr), "sigma"));
  CHECK(refused(fdsc_denoiser_run(nullptr, &input, &input.pixels, nullptr), "denoiser"));
  CHECK(refused(fdsc_denoise(&input, nullptr, nullptr, nullptr), "output"));
  fdsc_dictionary_free(nullptr);
  fdsc_denoiser_free(nullptr);

  const auto fail_elsewhere = [] {
    return says("output") ? FDSC_OK : fdsc_dictionary_builtin(nullptr);
  };
  CHECK(std::async(std::launch::async, fail_elsewhere).get() == FDSC_INVALID_ARGUMENT);
  CHECK(says("output"));
}

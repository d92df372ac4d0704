// The C interface: conversions, and a guard that no exception passes.
#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <new>

#include "fdsc/fdsc.h"
#include "fdsc/fdsc.hpp"
#include "support/checks.hpp"

struct fdsc_dictionary {
  fdsc::Dictionary value;
};

struct fdsc_denoiser {
  fdsc::Denoiser value;
};

namespace {

static_assert(FDSC_FLOAT32 == static_cast<int>(fdsc::SampleType::float32) &&
              FDSC_FLOAT64 == static_cast<int>(fdsc::SampleType::float64) &&
              FDSC_INT16 == static_cast<int>(fdsc::SampleType::int16) &&
              FDSC_UINT16 == static_cast<int>(fdsc::SampleType::uint16) &&
              FDSC_UINT8 == static_cast<int>(fdsc::SampleType::uint8));
static_assert(FDSC_METHOD_FDSC2 == static_cast<int>(fdsc::Method::fdsc2) &&
              FDSC_METHOD_LEARNED == static_cast<int>(fdsc::Method::learned) &&
              FDSC_METHOD_AUTOMATIC == static_cast<int>(fdsc::Method::automatic) &&
              FDSC_PRESET_FAST == static_cast<int>(fdsc::Preset::fast) &&
              FDSC_PRESET_BEST == static_cast<int>(fdsc::Preset::best));
static_assert(FDSC_SPECTRUM_SIZE == fdsc::NoiseModel::spectrum_size);

// Fixed, so that it can still be written when memory has run out. It holds the longest path.
thread_local std::array<char, 4352> last_error;

fdsc_status fail(fdsc_status status, const char* message) {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

template <class Work>
fdsc_status guarded(Work work) noexcept {
  try {
    work();
    return FDSC_OK;
  } catch (const fdsc::InvalidArgument& error) {
    return fail(FDSC_INVALID_ARGUMENT, error.what());
  } catch (const fdsc::FormatError& error) {
    return fail(FDSC_FORMAT_ERROR, error.what());
  } catch (const fdsc::FileError& error) {
    errno = error.error_number();
    return fail(FDSC_FILE_ERROR, error.what());
  } catch (const fdsc::Cancelled& error) {
    return fail(FDSC_CANCELLED, error.what());
  } catch (const std::bad_alloc&) {
    return fail(FDSC_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return fail(FDSC_INTERNAL_ERROR, error.what());
  } catch (...) {
    return fail(FDSC_INTERNAL_ERROR, "an unknown exception");
  }
}

template <class T>
T* given(const char* name, T* pointer) {
  if (pointer == nullptr) throw fdsc::InvalidArgument(std::string(name) + " is NULL");
  return pointer;
}

template <class Handle, class Make>
fdsc_status create(const char* name, Handle** handle, Make make) {
  return guarded([&] {
    *given(name, handle) = nullptr;
    *handle = new Handle{make()};
  });
}

fdsc::View to_view(const fdsc_view* from) {
  fdsc::View view;
  view.data = from->data;
  view.type = static_cast<fdsc::SampleType>(from->type);
  view.shape = {from->shape[0], from->shape[1], from->shape[2]};
  view.strides = {from->strides[0], from->strides[1], from->strides[2]};
  return view;
}

fdsc::Image to_image(const fdsc_image* from) {
  fdsc::Image image(to_view(&from->pixels));
  image.mask = to_view(&from->mask);
  image.slice_spacing = from->slice_spacing;
  image.pixel_spacing = from->pixel_spacing;
  const bool has_map = from->noise_levels.data != nullptr;
  fdsc::detail::require(!has_map || from->noise_level == 0,
                        "give noise_level or noise_levels, not both");
  if (has_map) image.noise_level = fdsc::ConstView(to_view(&from->noise_levels));
  if (from->noise_level != 0) image.noise_level = from->noise_level;
  return image;
}

fdsc::Execution to_execution(const fdsc_execution* from) {
  if (from == nullptr) return {};
  if (from->progress == nullptr) return {from->threads, {}};
  return {from->threads, [from](double done) { return from->progress(done, from->context) != 0; }};
}

std::optional<double> to_water(double water) {
  return water == 0 ? std::nullopt : std::optional(water);
}

fdsc::NoiseModel to_model(const fdsc_noise_model* from) {
  fdsc::NoiseModel model;
  std::copy_n(from->spectrum, model.spectrum.size(), model.spectrum.begin());
  model.sigma = from->sigma;
  return model;
}

/// The options that are the same in C and C++. Their defaults and values are both copied by this.
template <class From, class To>
void copy_plain_options(const From& from, To& to) {
  to.method = static_cast<decltype(to.method)>(from.method);
  to.preset = static_cast<decltype(to.preset)>(from.preset);
  to.strength = from.strength;
  to.gamma = from.gamma;
  to.eta = from.eta;
}

fdsc::Options to_options(const fdsc_options* from) {
  fdsc::Options options;
  if (from == nullptr) return options;
  copy_plain_options(*from, options);
  options.water = to_water(from->water);
  fdsc::detail::require_between("neighbours", from->neighbours, FDSC_NEIGHBOURS_BY_SPACING,
                                FDSC_NEIGHBOURS_NEVER);
  if (from->neighbours != FDSC_NEIGHBOURS_BY_SPACING) {
    options.neighbours = from->neighbours == FDSC_NEIGHBOURS_ALWAYS;
  }
  if (from->target_noise != 0) options.target_noise = from->target_noise;
  const bool has_sigma = !(from->noise_sigma < 0);  // NaN goes on, to be refused
  fdsc::detail::require(!has_sigma || from->noise_model == nullptr,
                        "give noise_sigma or noise_model, not both");
  if (has_sigma) options.noise = from->noise_sigma;
  if (from->noise_model != nullptr) options.noise = to_model(from->noise_model);
  return options;
}

}  // namespace

const char* fdsc_last_error() { return last_error.data(); }
const char* fdsc_version() { return fdsc::version(); }

const char* fdsc_weights_digest() {
  const char* digest = "";
  guarded([&] { digest = fdsc::weights_digest(); });
  return digest;
}

int fdsc_default_threads() {
  int threads = 1;
  guarded([&] { threads = fdsc::default_threads(); });
  return threads;
}

fdsc_view fdsc_contiguous(const void* data, int type, ptrdiff_t slices, ptrdiff_t rows,
                          ptrdiff_t columns) {
  return {const_cast<void*>(data), type, {slices, rows, columns}, {rows * columns, columns, 1}};
}

fdsc_build_options fdsc_default_build_options() {
  const fdsc::BuildOptions options;
  return {options.patch_size, options.similarity, options.max_atoms, options.seed};
}

fdsc_status fdsc_dictionary_builtin(fdsc_dictionary** dictionary) {
  return create("dictionary", dictionary, fdsc::Dictionary::builtin);
}

fdsc_status fdsc_dictionary_build(const fdsc_image* references, size_t count,
                                  const fdsc_build_options* options,
                                  const fdsc_execution* execution, fdsc_dictionary** dictionary) {
  return create("dictionary", dictionary, [&] {
    std::vector<fdsc::Image> images(count);
    for (size_t i = 0; i < count; ++i) images[i] = to_image(given("references", references) + i);
    const auto [patch_size, similarity, max_atoms, seed] =
        options != nullptr ? *options : fdsc_default_build_options();
    return fdsc::Dictionary::build(images, {patch_size, similarity, max_atoms, seed},
                                   to_execution(execution));
  });
}

fdsc_status fdsc_dictionary_load(const char* path, fdsc_dictionary** dictionary) {
  return create("dictionary", dictionary,
                [&] { return fdsc::Dictionary::load(given("path", path)); });
}

fdsc_status fdsc_dictionary_from_bytes(const void* bytes, size_t size,
                                       fdsc_dictionary** dictionary) {
  return create("dictionary", dictionary,
                [&] { return fdsc::Dictionary::from_bytes(given("bytes", bytes), size); });
}

fdsc_status fdsc_dictionary_save(const fdsc_dictionary* dictionary, const char* path) {
  return guarded([&] { given("dictionary", dictionary)->value.save(given("path", path)); });
}

void fdsc_dictionary_free(fdsc_dictionary* dictionary) { delete dictionary; }

fdsc_status fdsc_dictionary_describe(const fdsc_dictionary* dictionary,
                                     fdsc_dictionary_info* info) {
  return guarded([&] {
    const fdsc::Dictionary& value = given("dictionary", dictionary)->value;
    *given("info", info) = {value.patch_size(), value.atom_count(), value.group_count(),
                            value.mid(), value.high()};
  });
}

fdsc_status fdsc_estimate_noise(const fdsc_image* image, double water,
                                const fdsc_execution* execution, fdsc_noise_model* model) {
  return guarded([&] {
    given("model", model);
    const fdsc::NoiseModel found = fdsc::estimate_noise(to_image(given("image", image)),
                                                        to_water(water), to_execution(execution));
    std::copy(found.spectrum.begin(), found.spectrum.end(), model->spectrum);
    model->sigma = found.sigma;
  });
}

fdsc_status fdsc_noise_map(const fdsc_image* image, const fdsc_noise_model* /*model*/,
                           const fdsc_view* sigma, double water, const fdsc_execution* execution) {
  return guarded([&] {
    fdsc::noise_map(to_image(given("image", image)), {}, to_view(given("sigma", sigma)),
                    to_water(water), to_execution(execution));
  });
}

fdsc_options fdsc_default_options() {
  fdsc_options options{};
  copy_plain_options(fdsc::Options(), options);
  options.noise_sigma = -1;
  return options;
}

fdsc_status fdsc_denoiser_create(const fdsc_dictionary* dictionary, const fdsc_options* options,
                                 fdsc_denoiser** denoiser) {
  return create("denoiser", denoiser, [&] {
    return dictionary != nullptr ? fdsc::Denoiser(dictionary->value, to_options(options))
                                 : fdsc::Denoiser(to_options(options));
  });
}

fdsc_status fdsc_denoiser_run(const fdsc_denoiser* denoiser, const fdsc_image* input,
                              const fdsc_view* output, const fdsc_execution* execution) {
  return guarded([&] {
    const fdsc::Denoiser& denoise = given("denoiser", denoiser)->value;
    denoise(to_image(given("input", input)), to_view(given("output", output)),
            to_execution(execution));
  });
}

fdsc_status fdsc_denoiser_part(const fdsc_denoiser* denoiser, const fdsc_image* input,
                               ptrdiff_t first, const fdsc_view* output,
                               const fdsc_execution* execution) {
  return guarded([&] {
    given("denoiser", denoiser)
        ->value.part(to_image(given("input", input)), first, to_view(given("output", output)),
                     to_execution(execution));
  });
}

fdsc_status fdsc_denoiser_joint(const fdsc_denoiser* denoiser, const fdsc_image* volumes,
                                size_t count, ptrdiff_t first, const fdsc_view* outputs,
                                const fdsc_execution* execution) {
  return guarded([&] {
    std::vector<fdsc::Image> images(count);
    std::vector<fdsc::View> views(count);
    for (size_t i = 0; i < count; ++i) {
      images[i] = to_image(given("volumes", volumes) + i);
      views[i] = to_view(given("outputs", outputs) + i);
    }
    given("denoiser", denoiser)->value.joint(images, first, views, to_execution(execution));
  });
}

fdsc_status fdsc_denoiser_reach(const fdsc_denoiser* denoiser, double slice_spacing,
                                double pixel_spacing, int* reach) {
  return guarded([&] {
    *given("reach", reach) = given("denoiser", denoiser)->value.reach(slice_spacing, pixel_spacing);
  });
}

void fdsc_denoiser_free(fdsc_denoiser* denoiser) { delete denoiser; }

fdsc_status fdsc_denoise(const fdsc_image* input, const fdsc_view* output,
                         const fdsc_options* options, const fdsc_execution* execution) {
  return guarded([&] {
    fdsc::denoise(to_image(given("input", input)), to_view(given("output", output)),
                  to_options(options), to_execution(execution));
  });
}

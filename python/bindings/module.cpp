// fdsc._core: the C++ interface over NumPy arrays. The fdsc package prepares every argument.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>
#include <system_error>

#include "fdsc/fdsc.hpp"

namespace py = pybind11;

namespace {

using fdsc::Index;

template <class Sample, class... Others>
fdsc::SampleType type_of(const py::array& array) {
  if (array.dtype().equal(py::dtype::of<Sample>())) {
    return fdsc::sample_type(static_cast<const Sample*>(nullptr));
  }
  if constexpr (sizeof...(Others) > 0) return type_of<Others...>(array);
  throw py::type_error("unsupported dtype");
}

/// Of an array of two or three dimensions.
fdsc::View view(const py::array& array) {
  const Index row = array.ndim() - 2;
  const Index item = array.itemsize();
  fdsc::View result;
  result.data = const_cast<void*>(array.data());
  result.type = type_of<float, double, std::int16_t, std::uint16_t, std::uint8_t>(array);
  result.shape = {row > 0 ? array.shape(0) : 1, array.shape(row), array.shape(row + 1)};
  result.strides = {array.strides(0) / item, array.strides(row) / item,
                    array.strides(row + 1) / item};
  return result;
}

fdsc::Image image(const py::array& pixels, const std::optional<py::array>& mask) {
  fdsc::Image result(view(pixels));
  if (mask) result.mask = view(*mask);
  return result;
}

/// Runs `work` without the GIL. It is taken back for the callback, and now and then for Ctrl-C.
template <class Work>
auto released(int threads, const py::object& progress, Work work) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds signal_interval{100};
  const bool reports = !progress.is_none();
  auto checked = Clock::now();
  const fdsc::Execution execution{threads, [&](double done) {
                                    if (!reports && Clock::now() < checked + signal_interval)
                                      return true;
                                    const py::gil_scoped_acquire gil;
                                    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
                                    if (reports) progress(done);
                                    checked = Clock::now();
                                    return true;
                                  }};
  const py::gil_scoped_release no_gil;
  return work(execution);
}

template <class T>
py::array_t<T> to_array(std::vector<T> values) {
  auto* owned = new std::vector<T>(std::move(values));
  const py::capsule owner(owned, [](void* data) { delete static_cast<std::vector<T>*>(data); });
  return py::array_t<T>(static_cast<Index>(owned->size()), owned->data(), owner);
}

void bind_errors(py::module_& module) {
  py::register_exception<fdsc::FormatError>(module, "FormatError", PyExc_ValueError).doc() =
      "A dictionary or noise model file is damaged, of another kind, or from a newer fdsc.";
  py::register_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(std::move(thrown));
    } catch (const fdsc::InvalidArgument& error) {
      py::set_error(PyExc_ValueError, error.what());
    } catch (const fdsc::FileError& error) {
      // Not through errno: on Windows, Python may have another C runtime.
      const int number = error.error_number();
      py::set_error(PyExc_OSError, py::make_tuple(number, std::generic_category().message(number)));
    }
  });
}

void bind_dictionary(py::module_& module) {
  using fdsc::Dictionary;
  const auto atoms = [](const float* (Dictionary::*part)() const) {
    return [part](const py::object& self) {
      const auto& dictionary = self.cast<const Dictionary&>();
      const Index side = dictionary.patch_size();
      return py::array_t<float>({Index{dictionary.atom_count()}, side * side}, (dictionary.*part)(),
                                self);
    };
  };
  py::class_<Dictionary>(module, "Dictionary")
      .def_readonly_static("format_version", &Dictionary::format_version)
      .def_static("builtin", &Dictionary::builtin)
      .def_static("load", &Dictionary::load)
      .def_static(
          "from_bytes",
          [](std::string_view bytes) { return Dictionary::from_bytes(bytes.data(), bytes.size()); })
      .def_static("reference_sample", &Dictionary::reference_sample)
      .def_static("build",
                  [](const std::vector<py::array>& arrays, int patch_size, double similarity,
                     int max_atoms, std::uint64_t seed, int threads, const py::object& progress) {
                    std::vector<fdsc::Image> images;
                    images.reserve(arrays.size());
                    for (const py::array& array : arrays) images.emplace_back(view(array));
                    return released(threads, progress, [&](const auto& execution) {
                      return Dictionary::build(images, {patch_size, similarity, max_atoms, seed},
                                               execution);
                    });
                  })
      .def("to_bytes",
           [](const Dictionary& dictionary) {
             const auto bytes = dictionary.to_bytes();
             return py::bytes(reinterpret_cast<const char*>(bytes.data()), bytes.size());
           })
      .def_property_readonly("patch_size", &Dictionary::patch_size)
      .def_property_readonly("group_count", &Dictionary::group_count)
      .def_property_readonly("mid", atoms(&Dictionary::mid))
      .def_property_readonly("high", atoms(&Dictionary::high));
}

void bind_noise(py::module_& module) {
  using fdsc::NoiseModel;
  py::class_<NoiseModel>(module, "NoiseModel")
      .def(py::init<decltype(NoiseModel::spectrum), double>())
      .def_readonly_static("spectrum_size", &NoiseModel::spectrum_size)
      .def_readonly("spectrum", &NoiseModel::spectrum)
      .def_readonly("sigma", &NoiseModel::sigma);
  module.def("noise_samples", [](Index slices, Index rows, Index columns) {
    return fdsc::noise_samples({slices, rows, columns});
  });
  module.def("estimate_noise", [](const py::array& pixels, const std::optional<py::array>& mask,
                                  std::optional<double> water, int threads) {
    const fdsc::Image input = image(pixels, mask);
    return released(threads, py::none(),
                    [&](const auto& execution) { return estimate_noise(input, water, execution); });
  });
  module.def("noise_sigma", [](const py::array& pixels, const std::optional<py::array>& mask,
                               std::optional<double> water, int threads) {
    const fdsc::Image input = image(pixels, mask);
    return released(threads, py::none(),
                    [&](const auto& execution) { return noise_sigma(input, water, execution); });
  });
  module.def("noise_map", [](const py::array& pixels, const std::optional<py::array>& mask,
                             const NoiseModel& model, const py::array& sigma,
                             std::optional<double> water, int threads) {
    const fdsc::Image input = image(pixels, mask);
    const fdsc::View output = view(sigma);
    released(threads, py::none(),
             [&](const auto& execution) { noise_map(input, model, output, water, execution); });
  });
}

void bind_denoiser(py::module_& module) {
  using fdsc::Options;
  py::enum_<fdsc::Method>(module, "Method")
      .value("learned", fdsc::Method::learned)
      .value("grouped", fdsc::Method::grouped)
      .value("fdsc2", fdsc::Method::fdsc2);
  py::enum_<fdsc::Preset>(module, "Preset")
      .value("fast", fdsc::Preset::fast)
      .value("balanced", fdsc::Preset::balanced)
      .value("best", fdsc::Preset::best);
  py::class_<Options>(module, "Options")
      .def(py::init())
      .def_readwrite("method", &Options::method)
      .def_readwrite("preset", &Options::preset)
      .def_readwrite("strength", &Options::strength)
      .def_readwrite("noise", &Options::noise)
      .def_readwrite("water", &Options::water)
      .def_readwrite("gamma", &Options::gamma)
      .def_readwrite("eta", &Options::eta)
      .def_readwrite("neighbours", &Options::neighbours)
      .def_readwrite("target_noise", &Options::target_noise);
  py::class_<fdsc::Denoiser>(module, "Denoiser")
      .def(py::init<const fdsc::Dictionary&, const Options&>(),
           py::call_guard<py::gil_scoped_release>())
      .def(py::init<const Options&>(), py::call_guard<py::gil_scoped_release>())
      .def("measures_spectrum", &fdsc::Denoiser::measures_spectrum)
      .def("reach", &fdsc::Denoiser::reach)
      .def("joint",
           [](const fdsc::Denoiser& denoiser, const std::vector<py::array>& volumes,
              const std::vector<std::optional<py::array>>& masks, std::pair<double, double> spacing,
              Index first, const std::vector<py::array>& results, int threads,
              const py::object& progress) {
             std::vector<fdsc::Image> inputs;
             std::vector<fdsc::View> outputs;
             for (std::size_t i = 0; i < volumes.size(); ++i) {
               fdsc::Image& input = inputs.emplace_back(image(volumes[i], masks.at(i)));
               std::tie(input.slice_spacing, input.pixel_spacing) = spacing;
               outputs.push_back(view(results.at(i)));
             }
             released(threads, progress, [&](const auto& execution) {
               denoiser.joint(inputs, first, outputs, execution);
             });
           })
      .def("part", [](const fdsc::Denoiser& denoiser, const py::array& pixels,
                      const std::optional<py::array>& mask, std::pair<double, double> spacing,
                      const std::variant<std::monostate, py::array, double>& level, Index first,
                      const py::array& result, int threads, const py::object& progress) {
        fdsc::Image input = image(pixels, mask);
        std::tie(input.slice_spacing, input.pixel_spacing) = spacing;
        if (const auto* sigma = std::get_if<double>(&level)) input.noise_level = *sigma;
        if (const auto* map = std::get_if<py::array>(&level))
          input.noise_level = fdsc::ConstView(view(*map));
        const fdsc::View output = view(result);
        released(threads, progress,
                 [&](const auto& execution) { denoiser.part(input, first, output, execution); });
      });
}

void bind_steps(py::module_& module) {
  module.def("find_data", [](const py::array& pixels, const py::array& mask) {
    const std::array views{view(pixels), view(mask)};
    released(1, py::none(),
             [&](const auto& execution) { fdsc::find_data(views[0], views[1], execution); });
  });
  module.def("decompose", [](const py::array& pixels, const py::array& low, const py::array& mid,
                             const py::array& high, int threads) {
    const std::array views{view(pixels), view(low), view(mid), view(high)};
    released(threads, py::none(), [&](const auto& execution) {
      fdsc::decompose(views[0], views[1], views[2], views[3], execution);
    });
  });
  module.def("prune", [](const py::array& vectors, double similarity, int threads) {
    const fdsc::View rows = view(vectors);
    return to_array(released(threads, py::none(), [&](const auto& execution) {
      return fdsc::prune(rows, similarity, execution);
    }));
  });
  module.def("pursuit", [](const py::array& atoms, const py::array& signals,
                           const py::array_t<double, py::array::c_style>& tolerances,
                           Index max_nonzero, int threads) {
    const std::array views{view(atoms), view(signals)};
    const fdsc::StoppingRule rule{{tolerances.data(), tolerances.data() + tolerances.size()},
                                  max_nonzero};
    fdsc::SparseCodes codes = released(threads, py::none(), [&](const auto& execution) {
      return fdsc::pursuit(views[0], views[1], rule, execution);
    });
    return py::make_tuple(to_array(std::move(codes.coefficients)), to_array(std::move(codes.atoms)),
                          to_array(std::move(codes.offsets)));
  });
  module.def("compose", [](const py::array& patches, const py::array& pixels, double eta,
                           const py::array& result, int threads) {
    const std::array views{view(patches), view(pixels), view(result)};
    released(threads, py::none(), [&](const auto& execution) {
      fdsc::compose(views[0], views[1], eta, views[2], execution);
    });
  });
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  module.attr("max_side") = fdsc::max_side;
  module.attr("max_slice_pixels") = fdsc::max_slice_pixels;
  module.def("version", &fdsc::version);
  module.def("weights_digest", &fdsc::weights_digest);
  module.def("default_threads", &fdsc::default_threads);
  module.def("instruction_set", &fdsc::instruction_set);
  module.def("instruction_sets", &fdsc::instruction_sets);
  bind_errors(module);
  bind_dictionary(module);
  bind_noise(module);
  bind_denoiser(module);
  bind_steps(module);
}

// time_call FEATURE FILE SLICES SIDE THREADS CALLS: prints the least seconds of a call on square
// slices of raw floats, through C++ and then through C. "load" reads FILE as a dictionary, and
// "joint" takes each two slices for a volume.
#include <fdsc/fdsc.h>

#include <algorithm>
#include <chrono>
#include <fdsc/fdsc.hpp>
#include <fstream>
#include <iostream>
#include <map>
#include <string>
#include <vector>

namespace {

void require(fdsc_status status) {
  if (status != FDSC_OK) throw std::runtime_error(fdsc_last_error());
}

struct Setting {
  int method;
  int preset;
  double target_noise;
};

class Timer {
 public:
  explicit Timer(char** arguments)
      : file_(arguments[2]),
        shape_(std::stoi(arguments[3]), std::stoi(arguments[4]), std::stoi(arguments[4])),
        execution_{std::stoi(arguments[5]), {}},
        c_execution_{execution_.threads, nullptr, nullptr},
        calls_(std::stoi(arguments[6])),
        pixels_(shape_.slices * shape_.rows * shape_.columns),
        result_(pixels_.size()),
        input_(fdsc::ConstView(pixels_.data(), shape_)),
        c_input_{c_view(pixels_), {}, 0, 0, 0, {}} {
    std::ifstream(file_, std::ios::binary)
        .read(reinterpret_cast<char*>(pixels_.data()), pixels_.size() * sizeof(float));
  }

  void denoise(Setting setting) {
    input_.slice_spacing = input_.pixel_spacing = 1;
    c_input_.slice_spacing = c_input_.pixel_spacing = 1;
    fdsc::Options options;
    fdsc_options c_options = fdsc_default_options();
    options.method = static_cast<fdsc::Method>(c_options.method = setting.method);
    options.preset = static_cast<fdsc::Preset>(c_options.preset = setting.preset);
    const fdsc::View output(result_.data(), shape_);
    const fdsc_view c_output = c_view(result_);
    if (setting.target_noise > 0)
      options.target_noise = c_options.target_noise = setting.target_noise;
    print([&] { fdsc::denoise(input_, output, options, execution_); });
    print([&] { require(fdsc_denoise(&c_input_, &c_output, &c_options, &c_execution_)); });
  }

  void joint() {
    const fdsc::Shape shape{2, shape_.rows, shape_.columns};
    std::vector<fdsc::Image> volumes;
    std::vector<fdsc::View> outputs;
    std::vector<fdsc_image> c_volumes;
    std::vector<fdsc_view> c_outputs;
    for (std::size_t at = 0; at < pixels_.size(); at += 2 * shape.rows * shape.columns) {
      volumes.emplace_back(fdsc::ConstView(&pixels_[at], shape));
      outputs.emplace_back(&result_[at], shape);
      c_volumes.push_back(
          {fdsc_contiguous(&pixels_[at], FDSC_FLOAT32, 2, shape.rows, shape.columns),
           {},
           0,
           0,
           0,
           {}});
      c_outputs.push_back(
          fdsc_contiguous(&result_[at], FDSC_FLOAT32, 2, shape.rows, shape.columns));
    }
    print([&] { fdsc::Denoiser().joint(volumes, 0, outputs, execution_); });
    fdsc_denoiser* handle = nullptr;
    require(fdsc_denoiser_create(nullptr, nullptr, &handle));
    print([&] {
      require(fdsc_denoiser_joint(handle, c_volumes.data(), c_volumes.size(), 0, c_outputs.data(),
                                  &c_execution_));
    });
    fdsc_denoiser_free(handle);
  }

  void estimate() {
    print([&] {
      const fdsc::NoiseModel model = fdsc::estimate_noise(input_, {}, execution_);
      fdsc::noise_map(input_, model, {result_.data(), shape_}, {}, execution_);
    });
    print([&] {
      fdsc_noise_model model;
      const fdsc_view map = c_view(result_);
      require(fdsc_estimate_noise(&c_input_, 0, &c_execution_, &model));
      require(fdsc_noise_map(&c_input_, &model, &map, 0, &c_execution_));
    });
  }

  void dictionary(bool build) {
    print([&] {
      return build ? fdsc::Dictionary::build({input_}, {}, execution_)
                   : fdsc::Dictionary::load(file_);
    });
    print([&] {
      fdsc_dictionary* handle = nullptr;
      require(build ? fdsc_dictionary_build(&c_input_, 1, nullptr, &c_execution_, &handle)
                    : fdsc_dictionary_load(file_.c_str(), &handle));
      fdsc_dictionary_free(handle);
    });
  }

 private:
  fdsc_view c_view(const std::vector<float>& values) const {
    return fdsc_contiguous(values.data(), FDSC_FLOAT32, shape_.slices, shape_.rows, shape_.columns);
  }

  template <class Call>
  void print(Call call) const {
    using Clock = std::chrono::steady_clock;
    auto least = Clock::duration::max();
    for (int i = 0; i < calls_; ++i) {
      const auto start = Clock::now();
      call();
      least = std::min(least, Clock::now() - start);
    }
    std::cout << std::chrono::duration<double>(least).count() << '\n';
  }

  std::string file_;
  fdsc::Shape shape_;
  fdsc::Execution execution_;
  fdsc_execution c_execution_;
  int calls_;
  std::vector<float> pixels_;
  std::vector<float> result_;
  fdsc::Image input_;
  fdsc_image c_input_;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc < 7) return 2;
  const std::map<std::string, Setting> settings{
      {"fdsc2", {FDSC_METHOD_FDSC2, FDSC_PRESET_BALANCED, 0}},
      {"grouped", {FDSC_METHOD_GROUPED, FDSC_PRESET_BALANCED, 0}},
      {"fast", {FDSC_METHOD_LEARNED, FDSC_PRESET_FAST, 0}},
      {"balanced", {FDSC_METHOD_LEARNED, FDSC_PRESET_BALANCED, 0}},
      {"best", {FDSC_METHOD_LEARNED, FDSC_PRESET_BEST, 0}},
      {"target", {FDSC_METHOD_LEARNED, FDSC_PRESET_BALANCED, 5}}};
  const std::string feature = argv[1];
  Timer timer(argv);
  if (feature == "estimate") {
    timer.estimate();
  } else if (feature == "joint") {
    timer.joint();
  } else if (feature == "build" || feature == "load") {
    timer.dictionary(feature == "build");
  } else {
    timer.denoise(settings.at(feature));
  }
}

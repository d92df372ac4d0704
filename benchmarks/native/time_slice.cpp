// time_slice FILE SIDE PRESET THREADS CALLS: prints the median seconds of a repeated call on a
// square of raw floats, with a given noise model, through C++ and then through C.
#include <fdsc/fdsc.h>

#include <algorithm>
#include <chrono>
#include <fdsc/fdsc.hpp>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

namespace {

template <class Call>
double median_seconds(int calls, Call call) {
  using Clock = std::chrono::steady_clock;
  call();  // prepares
  std::vector<double> seconds(calls);
  for (double& taken : seconds) {
    const auto start = Clock::now();
    call();
    taken = std::chrono::duration<double>(Clock::now() - start).count();
  }
  std::sort(seconds.begin(), seconds.end());
  return seconds[calls / 2];
}

void require(fdsc_status status) {
  if (status != FDSC_OK) throw std::runtime_error(fdsc_last_error());
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 6) return 2;
  const int side = std::stoi(argv[2]);
  const int preset = std::stoi(argv[3]);
  const int threads = std::stoi(argv[4]);
  const int calls = std::stoi(argv[5]);
  std::vector<float> pixels(side * side);
  std::vector<float> result(side * side);
  std::ifstream file(argv[1], std::ios::binary);
  if (!file.read(reinterpret_cast<char*>(pixels.data()), pixels.size() * sizeof(float))) return 1;

  const fdsc::ConstView input(pixels.data(), {side, side});
  fdsc::Options options;
  options.preset = static_cast<fdsc::Preset>(preset);
  options.noise = fdsc::estimate_noise(input);
  const fdsc::Denoiser denoiser(options);
  const auto through_cpp = [&] { denoiser(input, {result.data(), {side, side}}, {threads, {}}); };

  const fdsc_image c_input{fdsc_contiguous(pixels.data(), FDSC_FLOAT32, 1, side, side), {}, 0, 0};
  const fdsc_view c_output = fdsc_contiguous(result.data(), FDSC_FLOAT32, 1, side, side);
  const fdsc_execution execution{threads, nullptr, nullptr};
  fdsc_noise_model model;
  require(fdsc_estimate_noise(&c_input, 0, nullptr, &model));
  fdsc_options c_options = fdsc_default_options();
  c_options.preset = preset;
  c_options.noise_model = &model;
  fdsc_denoiser* handle = nullptr;
  require(fdsc_denoiser_create(nullptr, &c_options, &handle));
  const auto through_c = [&] {
    require(fdsc_denoiser_run(handle, &c_input, &c_output, &execution));
  };

  std::cout << median_seconds(calls, through_cpp) << ' ' << median_seconds(calls, through_c)
            << '\n';
  fdsc_denoiser_free(handle);
}

// libFuzzer's way into the dictionary reader. An input is a file without its checksum.
#include <algorithm>
#include <cstdlib>
#include <fdsc/fdsc.hpp>

#include "dictionary_file.hpp"

namespace {

/// Whatever loads must also denoise. One method or preset is tried, since preparing is slow.
void denoise_with(const fdsc::Dictionary& dictionary, unsigned choice) {
  const fdsc::Shape shape{9, 18};
  std::vector<float> pixels(shape.rows * shape.columns);
  std::mt19937 random(choice);
  for (float& pixel : pixels) pixel = random() % 100;
  fdsc::Options options;
  options.noise = 10.0;
  options.preset = static_cast<fdsc::Preset>(choice % 3);
  options.method = choice % 4 == 0 ? fdsc::Method::fdsc2 : fdsc::Method::grouped;
  const fdsc::View view(pixels.data(), shape);
  fdsc::Denoiser(dictionary, options)(view, view);
  if (!std::all_of(pixels.begin(), pixels.end(), [](float v) { return std::isfinite(v); })) {
    std::abort();
  }
}

}  // namespace

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

/// Byte changes alone would never find a valid file of another size.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  if (seed % 32 == 0) {
    const Bytes fresh = unusual_dictionary(seed);
    if (fresh.size() <= room) return std::copy(fresh.begin(), fresh.end(), data) - data;
  }
  return LLVMFuzzerMutate(data, size, room);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const Bytes file = sealed({data, data + size});
  try {
    const auto dictionary = fdsc::Dictionary::from_bytes(file.data(), file.size());
    if (dictionary.to_bytes() != file) std::abort();
    denoise_with(dictionary, file.back());
  } catch (const fdsc::FormatError&) {
    return 0;
  }
  return 0;
}

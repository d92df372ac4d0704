// unloading LIBRARY: a host that unloads fdsc straight after a call, while its threads still run.
#include <fdsc/fdsc.h>

#include <chrono>
#include <thread>
#include <vector>

#ifdef _WIN32
#include <windows.h>
auto load(const char* path) { return LoadLibraryA(path); }
const auto find = GetProcAddress;
const auto unload = FreeLibrary;
#else
#include <dlfcn.h>
// NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): loading what is named is the test
auto load(const char* path) { return dlopen(path, RTLD_NOW); }
const auto find = dlsym;
const auto unload = dlclose;
#endif

int main(int /*argc*/, char** argv) {
  constexpr std::ptrdiff_t side = 64;
  std::vector<float> pixels(side * side);
  const fdsc_view view{pixels.data(), FDSC_FLOAT32, {1, side, side}, {0, side, 1}};
  const fdsc_image image{view, {}, 0, 0, 0, {}};
  const fdsc_execution execution{3, nullptr, nullptr};
  for (int turn = 0; turn < 10; ++turn) {
    const auto library = load(argv[1]);
    if (library == nullptr) return 1;
    const auto denoise = reinterpret_cast<decltype(&fdsc_denoise)>(find(library, "fdsc_denoise"));
    if (denoise(&image, &view, nullptr, &execution) != FDSC_OK) return 1;
    unload(library);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

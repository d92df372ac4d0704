/* Calls MinGW's DLL as Microsoft's compilers do. It has no C runtime, so it needs no Windows SDK.
 */
#include <fdsc/fdsc.h>

enum { side = 64 };
static float pixels[side * side];

int _fltused; /* NOLINT(bugprone-reserved-identifier): the runtime's mark of floating point */

/* The compiler copies structures with it. */
void* memcpy(void* to, const void* from, size_t size) {
  for (size_t i = 0; i < size; ++i) ((char*)to)[i] = ((const char*)from)[i];
  return to;
}

static float roughness(void) {
  float sum = 0;
  for (int i = 1; i < side * side; ++i) {
    sum += (pixels[i] - pixels[i - 1]) * (pixels[i] - pixels[i - 1]);
  }
  return sum;
}

static int record(double done, void* latest) {
  *(double*)latest = done;
  return 1;
}

/* The exit status says which check failed. */
static int check(void) {
  uint32_t random = 1;
  for (int i = 0; i < side * side; ++i) {
    random = random * 1664525 + 1013904223;
    pixels[i] = (float)(random >> 26);
  }
  const float before = roughness();

  static fdsc_image image;
  image.pixels = fdsc_contiguous(pixels, FDSC_FLOAT32, 1, side, side);
  fdsc_options options = fdsc_default_options();
  double done = 0;
  const fdsc_execution execution = {2, record, &done};
  if (fdsc_denoise(&image, &image.pixels, &options, &execution) != FDSC_OK) return 1;
  if (done != 1 || roughness() > before / 2) return 2;

  options.strength = -1;
  if (fdsc_denoise(&image, &image.pixels, &options, NULL) != FDSC_INVALID_ARGUMENT) return 3;
  return *fdsc_last_error() == '\0' ? 4 : 0;
}

void ExitProcess(unsigned status); /* NOLINT(readability-identifier-naming): Windows names it */

/* A return would end only this thread, and not those that fdsc keeps. */
void start(void) { ExitProcess((unsigned)check()); }

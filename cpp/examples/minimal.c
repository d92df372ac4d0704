/* Denoises a noisy disc of water in air, held as 16-bit HU. */
#include <fdsc/fdsc.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 256 };
static int16_t pixels[SIDE * SIDE];

static int truth(int i) {
  const int y = i / SIDE - 128;
  const int x = i % SIDE - 128;
  return x * x + y * y < 100 * 100 ? 0 : -1000;
}

static void print_error(const char* name) {
  double sum = 0;
  for (int i = 0; i < SIDE * SIDE; ++i) sum += abs(pixels[i] - truth(i));
  printf("%s: mean error %.1f HU\n", name, sum / (SIDE * SIDE));
}

int main(void) {
  for (int i = 0; i < SIDE * SIDE; ++i) pixels[i] = (int16_t)(truth(i) + rand() % 75 - rand() % 75);
  print_error("noisy");

  const fdsc_image image = {.pixels = fdsc_contiguous(pixels, FDSC_INT16, 1, SIDE, SIDE)};
  if (fdsc_denoise(&image, &image.pixels, NULL, NULL) != FDSC_OK) {
    fprintf(stderr, "fdsc: %s\n", fdsc_last_error());
    return EXIT_FAILURE;
  }
  print_error("denoised");
  return EXIT_SUCCESS;
}

/* filter ROWS COLUMNS: denoises raw floats from standard input to standard output. */
#include <fdsc/fdsc.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  if (argc != 3) return EXIT_FAILURE;
  const long rows = strtol(argv[1], NULL, 10);
  const long columns = strtol(argv[2], NULL, 10);
  if (rows < 1 || rows > 4096 || columns < 1 || columns > 4096) return EXIT_FAILURE;
  const size_t count = (size_t)(rows * columns);
  float* pixels = malloc(count * sizeof *pixels);
  const fdsc_image image = {.pixels = fdsc_contiguous(pixels, FDSC_FLOAT32, 1, rows, columns)};
  const int done = pixels != NULL && fread(pixels, sizeof *pixels, count, stdin) == count &&
                   fdsc_denoise(&image, &image.pixels, NULL, NULL) == FDSC_OK &&
                   fwrite(pixels, sizeof *pixels, count, stdout) == count;
  free(pixels);
  fputs(fdsc_last_error(), stderr);
  return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

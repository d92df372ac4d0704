/* fdsc: low-dose CT denoising. The C99 interface; the C++ headers say more of each call.
 *
 * Handles are immutable, so any number of threads may use one at once. A call that makes a handle
 * leaves NULL there when it fails. NULL options, or a NULL execution, mean the defaults.
 * On Windows, paths are UTF-8. */
#ifndef FDSC_H
#define FDSC_H

/* NOLINTBEGIN(modernize-*) */
#include <stddef.h>
#include <stdint.h>

#include "fdsc/export.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum fdsc_status {
  FDSC_OK = 0,
  FDSC_INVALID_ARGUMENT,
  FDSC_FORMAT_ERROR, /* not a dictionary, a damaged one, or one from a newer fdsc */
  FDSC_FILE_ERROR,   /* errno says why */
  FDSC_CANCELLED,    /* the output is partly written */
  FDSC_OUT_OF_MEMORY,
  FDSC_INTERNAL_ERROR
} fdsc_status;

/* Why the calling thread's latest failed call failed. The next failure overwrites it. */
FDSC_EXPORT const char* fdsc_last_error(void);
FDSC_EXPORT const char* fdsc_version(void);
FDSC_EXPORT const char* fdsc_weights_digest(void);

/* Images */

enum { FDSC_FLOAT32, FDSC_FLOAT64, FDSC_INT16, FDSC_UINT16, FDSC_UINT8 };

/* A stack of slices in the caller's memory. fdsc writes only to those that are outputs. */
typedef struct fdsc_view {
  void* data;           /* sample (0, 0, 0) */
  int type;             /* FDSC_FLOAT32 and so on */
  ptrdiff_t shape[3];   /* slices, rows, columns */
  ptrdiff_t strides[3]; /* in samples; they may be negative */
} fdsc_view;

FDSC_EXPORT fdsc_view fdsc_contiguous(const void* data, int type, ptrdiff_t slices, ptrdiff_t rows,
                                      ptrdiff_t columns);

/* Leave all but the pixels zero where it is not known. NaN and infinite pixels are padding. */
typedef struct fdsc_image {
  fdsc_view pixels;
  fdsc_view mask;       /* FDSC_UINT8, zero at padding */
  double slice_spacing; /* only for a regular stack, whose neighbouring slices are then used */
  double pixel_spacing;
  double noise_level;     /* the noise's standard deviation everywhere, */
  fdsc_view noise_levels; /* or at each pixel */
} fdsc_image;

/* How one call runs. Results never depend on it. */
typedef struct fdsc_execution {
  int threads; /* 0 uses fdsc_default_threads() */
  /* NULL, or called on the calling thread with the finished share. Return 0 to cancel. */
  int (*progress)(double done, void* context);
  void* context;
} fdsc_execution;

FDSC_EXPORT int fdsc_default_threads(void);

/* Dictionaries */

typedef struct fdsc_dictionary fdsc_dictionary;

typedef struct fdsc_build_options {
  int patch_size;
  double similarity;
  int max_atoms;
  uint64_t seed;
} fdsc_build_options;

FDSC_EXPORT fdsc_build_options fdsc_default_build_options(void);

FDSC_EXPORT fdsc_status fdsc_dictionary_builtin(fdsc_dictionary** dictionary);
FDSC_EXPORT fdsc_status fdsc_dictionary_build(const fdsc_image* references, size_t count,
                                              const fdsc_build_options* options,
                                              const fdsc_execution* execution,
                                              fdsc_dictionary** dictionary);
FDSC_EXPORT fdsc_status fdsc_dictionary_load(const char* path, fdsc_dictionary** dictionary);
FDSC_EXPORT fdsc_status fdsc_dictionary_from_bytes(const void* bytes, size_t size,
                                                   fdsc_dictionary** dictionary);
/* Replaces `path` atomically. */
FDSC_EXPORT fdsc_status fdsc_dictionary_save(const fdsc_dictionary* dictionary, const char* path);
/* Denoisers that were made from it stay valid. NULL is ignored. */
FDSC_EXPORT void fdsc_dictionary_free(fdsc_dictionary* dictionary);

typedef struct fdsc_dictionary_info {
  int patch_size;
  int atom_count;
  int group_count;
  const float* mid; /* atom_count rows of patch_size^2 values, valid until the handle is freed */
  const float* high;
} fdsc_dictionary_info;

FDSC_EXPORT fdsc_status fdsc_dictionary_describe(const fdsc_dictionary* dictionary,
                                                 fdsc_dictionary_info* info);

/* Noise. `water` is how far water lies above air in the image's units; 0 finds it. */

enum { FDSC_SPECTRUM_SIZE = 32 };

typedef struct fdsc_noise_model {
  float spectrum[FDSC_SPECTRUM_SIZE * FDSC_SPECTRUM_SIZE]; /* in FFT order, with a mean of 1 */
  double sigma;                                            /* for information only */
} fdsc_noise_model;

FDSC_EXPORT fdsc_status fdsc_estimate_noise(const fdsc_image* image, double water,
                                            const fdsc_execution* execution,
                                            fdsc_noise_model* model);
/* Writes the local standard deviation of the noise at every pixel, and 0 at padding. The level does
 * not depend on the model, which may be NULL. */
FDSC_EXPORT fdsc_status fdsc_noise_map(const fdsc_image* image, const fdsc_noise_model* model,
                                       const fdsc_view* sigma, double water,
                                       const fdsc_execution* execution);

/* Denoising */

typedef struct fdsc_denoiser fdsc_denoiser;

/* Automatic is learned, or grouped where a dictionary is given. */
enum { FDSC_METHOD_GROUPED, FDSC_METHOD_FDSC2, FDSC_METHOD_LEARNED, FDSC_METHOD_AUTOMATIC };
enum { FDSC_PRESET_FAST, FDSC_PRESET_BALANCED, FDSC_PRESET_BEST };

enum { FDSC_NEIGHBOURS_BY_SPACING, FDSC_NEIGHBOURS_ALWAYS, FDSC_NEIGHBOURS_NEVER };

/* Start from fdsc_default_options(). With neither kind of noise, each call estimates it. */
typedef struct fdsc_options {
  int method;
  int preset;
  double strength;                     /* 0 returns the input; more removes more */
  double noise_sigma;                  /* of white noise; negative for none */
  const fdsc_noise_model* noise_model; /* copied; NULL for none */
  double water;
  double gamma; /* FD-SC2 only */
  double eta;   /* FD-SC2 only */
  int neighbours;
  double target_noise; /* the standard deviation to leave, in place of a strength; 0 for none */
} fdsc_options;

FDSC_EXPORT fdsc_options fdsc_default_options(void);

/* With a NULL dictionary, the methods that need one take the built-in one. */
FDSC_EXPORT fdsc_status fdsc_denoiser_create(const fdsc_dictionary* dictionary,
                                             const fdsc_options* options, fdsc_denoiser** denoiser);
/* `output` has the input's shape and any type, and may be the input's own pixels. */
FDSC_EXPORT fdsc_status fdsc_denoiser_run(const fdsc_denoiser* denoiser, const fdsc_image* input,
                                          const fdsc_view* output, const fdsc_execution* execution);
/* Denoises only as many slices as `output` holds, from slice `first` on. The others serve as their
 * neighbours, of which fdsc_denoiser_reach() are used on each side. */
FDSC_EXPORT fdsc_status fdsc_denoiser_part(const fdsc_denoiser* denoiser, const fdsc_image* input,
                                           ptrdiff_t first, const fdsc_view* output,
                                           const fdsc_execution* execution);
/* The same for `count` volumes of one place, such as times or energies, which are denoised
 * together. */
FDSC_EXPORT fdsc_status fdsc_denoiser_joint(const fdsc_denoiser* denoiser,
                                            const fdsc_image* volumes, size_t count,
                                            ptrdiff_t first, const fdsc_view* outputs,
                                            const fdsc_execution* execution);
FDSC_EXPORT fdsc_status fdsc_denoiser_reach(const fdsc_denoiser* denoiser, double slice_spacing,
                                            double pixel_spacing, int* reach);
/* NULL is ignored. */
FDSC_EXPORT void fdsc_denoiser_free(fdsc_denoiser* denoiser);

/* One call, without a dictionary. */
FDSC_EXPORT fdsc_status fdsc_denoise(const fdsc_image* input, const fdsc_view* output,
                                     const fdsc_options* options, const fdsc_execution* execution);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif

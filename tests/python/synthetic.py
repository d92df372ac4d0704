"""Images with a known truth, for the tests of the core."""

import functools

import numpy as np
from scipy import ndimage

import fdsc

SOFT, SHARP = 0.27, 0.6  # where a kernel rolls off, in cycles a pixel
PRESETS = ["fast", "balanced", "best"]
METHODS = [{"method": m, "preset": p} for m in ("learned", "grouped") for p in PRESETS]
METHODS.append({"method": "fdsc2"})


def ct_noise(shape, sigma=25.0, kernel=0.35, seed=0):
    """Ramp-filtered noise, as filtered back-projection gives; white for `kernel=None`."""
    noise = np.random.default_rng(seed).normal(size=shape)
    if kernel is not None:
        radius = np.hypot(*np.meshgrid(*map(np.fft.fftfreq, shape[-2:]), indexing="ij"))
        response = np.sqrt(radius + 0.01) * np.exp(-((radius / kernel) ** 2))
        noise = np.fft.ifft2(np.fft.fft2(noise) * response).real
    return (noise * sigma / noise.std()).astype(np.float32)


def distance(side, y=None, x=None):
    rows, columns = np.indices((side, side))
    return np.hypot(rows - (side / 2 if y is None else y), columns - (side / 2 if x is None else x))


def lattice(side, pitch):
    """The distance to the nearest point of a square lattice."""
    return np.tile(distance(pitch), (side // pitch, side // pitch))


def body(side=192, seed=0, blur=0.7):
    """A disc of tissue in air, with organs, vessels and bones, in HU."""
    random = np.random.default_rng(seed)
    image = np.zeros((side, side))
    for radius in np.geomspace(side / 8, 2, 24):
        place = random.uniform(0.25, 0.75, 2) * side
        image[distance(side, *place) < radius] = random.choice([-100, 50, 120, 400])
    image[distance(side) > 0.45 * side] = -1000
    return ndimage.gaussian_filter(image, blur).astype(np.float32)


def noisy_body(side=192, seed=0, sigma=25.0):
    return body(side, seed) + ct_noise((side, side), sigma, seed=seed)


def thin_stack(slices=8, side=96):
    """Smooth blobs that change slowly from slice to slice."""
    field = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(slices, side, side)), 5)
    return (100 * np.tanh(6 * field / field.std())).astype(np.float32)


@functools.cache
def small_dictionary(patch_size=7):
    references = [body(128, seed) + ct_noise((128, 128), 2, seed=seed) for seed in (5, 6)]
    return fdsc.Dictionary.build(references, patch_size=patch_size, max_atoms=600)


def rms(values):
    return float(np.sqrt(np.mean(np.square(values, dtype=np.float64))))


def decibels(before, after, truth):
    """How much nearer the truth an image has come."""
    return 20 * np.log10(rms(before - truth) / rms(after - truth))

"""A lower dose from an image: photon noise in its projections, back-projected and added."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from fdsc._arguments import stack_spacing
from fdsc._noise import estimate_noise
from fdsc.evaluation.images import (
    Floats,
    Singles,
    Slices,
    as_slices,
    density,
    each_slice,
    object_mask,
    positive,
    resized,
    without_padding,
)
from fdsc.evaluation.projection import photon_noise
from fdsc.evaluation.spectrum import radial_frequency, radial_profile

FIELD_OF_VIEW = 360.0  # mm, assumed when the pixel size is unknown
LARGEST_SIDE = 8192
RINGS_PER_CYCLE = 64
LEVEL_BLUR = 16.0  # pixels; finer changes of level are streaks, and stay
LEVEL_PITCH = 4  # pixels between the places where that level is taken

# Below a knee, real CT noise rises about as f^RISE. The knee is a share of the spectrum's mean
# frequency, up to a limit in cycles per pixel.
RISE, KNEE, HIGHEST_KNEE = 0.6, 0.8, 0.2

# A kernel's spectrum is f·exp(−(f / roll-off)^order), f in cycles per pixel.
KERNELS = {"soft": (0.21, 2), "sharp": (0.56, 4)}


def simulate(
    image: ArrayLike,
    dose: float = 0.25,
    *,
    sigma: float | None = None,
    texture: str | ArrayLike | None = None,
    spacing: Sequence[float] | None = None,
    seed: int = 0,
) -> NDArray[np.floating]:
    """Add the noise that a lower dose would have brought.

    Rays through more tissue get more noise, so the result has the streaks and the uneven level of
    real CT. Each slice's own noise sets the level and the spectrum of what is added.

    Parameters
    ----------
    image : array_like
        ``(y, x)`` or ``(z, y, x)``, in HU or in any units in which air is zero. What `denoise`
        takes for padding is returned as it is.
    dose : float
        The share of the image's dose, above 0 and at most 1.
    sigma : float, optional
        Instead of a dose, the standard deviation to add in the object. Use it on an image that has
        no noise of its own.
    texture : {"soft", "sharp", "white"} or array_like, optional
        A reconstruction kernel, white noise, or a 2-D power spectrum in FFT order. The
        default is the image's own spectrum, or "soft" if `sigma` is given.
    spacing : sequence of float, optional
        The voxel size in mm, in array order. By default the slice is taken to be 360 mm wide.
    seed : int
        The same seed gives the same noise. Slices get independent noise.

    Returns
    -------
    ndarray
        The image's shape and units; float64 for float64, otherwise float32.

    Examples
    --------
    >>> quarter_dose = simulate(normal_dose, 0.25)  # doctest: +SKIP
    >>> as_in_the_paper = simulate(eight_bit, sigma=20, texture="white")  # doctest: +SKIP
    """
    values = np.asarray(image)
    result = np.empty(values.shape, np.float64 if values.dtype == np.float64 else np.float32)
    noisy = simulate_slices(values, dose, sigma=sigma, texture=texture, spacing=spacing, seed=seed)
    for z, plane in enumerate(noisy):
        result.reshape(-1, *plane.shape)[z] = plane
    return result


def simulate_slices(
    image: Slices,
    dose: float = 0.25,
    *,
    sigma: float | None = None,
    texture: str | ArrayLike | None = None,
    spacing: Sequence[float] | None = None,
    seed: int = 0,
) -> Iterator[Floats]:
    """Yield what `simulate` returns, one slice at a time."""
    if not 0 < dose <= 1:
        raise ValueError(f"dose must be above 0 and at most 1, got {dose}")
    if sigma is not None:
        positive("sigma", sigma)
    if seed < 0:
        raise ValueError(f"seed must not be negative, got {seed}")
    white = isinstance(texture, str) and texture == "white"
    spectrum = None if white or texture is None else _spectrum(texture)
    slices = as_slices(image)
    side = max(np.shape(slices[0]))
    if side > LARGEST_SIDE and not white:
        raise ValueError(f"slices to project may have {LARGEST_SIDE} pixels a side, not {side}")
    pixel_size = stack_spacing(spacing)[1] or FIELD_OF_VIEW / side

    def draw(plane: Floats, spectrum: Floats, random: np.random.Generator) -> Floats:
        if white:
            return random.standard_normal(plane.shape, np.float32)
        profile = radial_profile(spectrum / spectrum.max(), min(spectrum.shape))
        return photon_noise(density(plane), pixel_size, profile, random)

    def lower_dose(z: int, values: Floats) -> Floats:
        original = np.asarray(values, dtype=np.float64)
        plane, random = without_padding(values), np.random.default_rng([seed, z])
        inside = object_mask(plane)
        if not inside.any():
            return original
        if sigma is None:
            own = estimate_noise(plane, threads=1)
            photons = _without_anatomy(own.spectrum)
            noise = draw(plane, photons if spectrum is None else spectrum, random)
            # The slice's own level knows the bowtie, and what lies outside the field of view.
            noise /= _local_level(noise)
            noise *= own.map * np.sqrt(photons.mean() * (1 / dose - 1))
        else:
            noise = draw(plane, _spectrum("soft") if spectrum is None else spectrum, random)
            noise *= sigma if white else sigma / np.sqrt(np.mean(noise[inside] ** 2))
        return np.where(np.isnan(plane), original, plane + noise)

    yield from each_slice(lower_dose, slices)


def _spectrum(texture: str | ArrayLike) -> Floats:
    if isinstance(texture, str):
        if texture not in KERNELS:
            raise ValueError(f"texture must be 'soft', 'sharp' or 'white', got {texture!r}")
        roll_off, order = KERNELS[texture]
        frequency = radial_frequency((RINGS_PER_CYCLE, RINGS_PER_CYCLE))
        return frequency * np.exp(-((frequency / roll_off) ** order))
    spectrum = np.asarray(texture, dtype=np.float64)
    if spectrum.ndim != 2 or not (np.all(spectrum >= 0) and 0 < spectrum.sum() < np.inf):
        raise ValueError("a spectrum must be a 2-D array of powers, not all zero")
    return spectrum


def _without_anatomy(spectrum: NDArray[np.floating]) -> Floats:
    """Cap the low frequencies: the ramp filter leaves little noise there, so the rest is tissue."""
    frequency = radial_frequency(spectrum.shape)
    knee = min(HIGHEST_KNEE, KNEE * np.average(frequency, weights=spectrum))
    at_knee = np.interp(knee, *radial_profile(spectrum.astype(np.float64), len(spectrum)))
    cap = np.where(frequency < knee, at_knee * (frequency / knee) ** RISE, np.inf)
    return np.asarray(np.minimum(spectrum, cap))


def _local_level(noise: Singles) -> Singles:
    """The root mean square about each pixel, taken on a coarser grid since it is smooth."""
    shape = tuple(math.ceil(side / LEVEL_PITCH) for side in noise.shape)
    power = scipy.ndimage.gaussian_filter(resized(noise**2, shape), LEVEL_BLUR / LEVEL_PITCH)
    return resized(np.sqrt(power), noise.shape)

"""A lower dose from an image: photon noise in its projections, back-projected and added."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from fdsc._arguments import integer, is_masked, number, result_dtype, stack_spacing
from fdsc._noise import estimate_noise
from fdsc._series import Series, slices_first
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
    axis: int | None = None,
    seed: int = 0,
) -> NDArray[np.floating]:
    """Add the noise that a lower dose would have brought.

    Each slice is projected, and the photon noise of its rays is back-projected and added. Rays
    through more tissue get more noise, so the result has the streaks and the uneven level of real
    CT. The slice's own noise sets the level and the noise power spectrum (NPS) of what is added.
    The rays are parallel, slices get independent noise, and there is no electronic noise.

    Parameters
    ----------
    image : array_like
        A slice `(y, x)` or a volume `(z, y, x)`, in HU or in any units in which air is zero. What
        `denoise` takes for padding is returned as it is.
    dose : float
        The share of the image's dose, above 0 and at most 1. A quarter doubles the noise, so an
        image that has none stays as it is.
    sigma : float, optional
        The standard deviation to add in the object, in place of a dose. Use it for a drawn phantom.
    texture : {"soft", "sharp", "white"} or array_like, optional
        A soft or a sharp reconstruction kernel, white noise without streaks, or a 2-D NPS in FFT
        order, whose radial profile is used. The default is the slice's own NPS, or `"soft"` if
        `sigma` is given. `sigma` with `"white"` is the test in the FD-SC2 paper.
    spacing : sequence of float, optional
        The voxel size in mm, in the order of the array's axes. A larger object gets stronger
        streaks. By default the slice is taken to be 360 mm wide.
    axis : int, optional
        The axis that runs across the slices, as in `denoise`.
    seed : int
        The same seed gives the same noise, in one version of fdsc.

    Returns
    -------
    numpy.ndarray
        The noisier image, in the same shape and units. It is float64 for float64, and float32
        otherwise.

    Examples
    --------
    >>> import numpy as np
    >>> import fdsc
    >>> water = np.hypot(*np.ogrid[-64:64, -64:64]) < 56
    >>> full_dose = fdsc.simulate(np.where(water, 0, -1000), sigma=10)
    >>> quarter_dose = fdsc.simulate(full_dose, 0.25, seed=1)
    >>> print(round(full_dose[water].std()), round(quarter_dose[water].std(), -1))
    10 20.0
    """
    series, turned_back = slices_first(Series(image, spacing=spacing), axis)
    values = np.asanyarray(series.image)
    result = np.empty(values.shape, result_dtype(values.dtype))
    noisy = simulate_slices(
        values, dose, sigma=sigma, texture=texture, spacing=series.spacing, seed=seed
    )
    for z, plane in enumerate(noisy):
        result.reshape(-1, *plane.shape)[z] = plane
    if is_masked(values):
        result = np.ma.MaskedArray(result, np.ma.getmaskarray(values).copy())
    return turned_back(result)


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
    if not 0 < number("dose", dose) <= 1:
        raise ValueError(f"dose must be above 0 and at most 1, got {dose}")
    if sigma is not None:
        positive("sigma", sigma)
    seed = integer("seed", seed, lowest=0, highest=2**128 - 1)
    white = isinstance(texture, str) and texture == "white"
    spectrum = None if white or texture is None else _spectrum(texture)
    slices = as_slices(image)
    side = max(np.shape(slices[0]))
    if side > LARGEST_SIDE and not white:
        raise ValueError(f"slices to project may have {LARGEST_SIDE} pixels a side, not {side}")
    pixel_size = stack_spacing(spacing)[1] or FIELD_OF_VIEW / side

    def draw(plane: Floats, spectrum: Floats, random: np.random.Generator) -> Singles:
        if white:
            return random.standard_normal(plane.shape, np.float32)
        profile = radial_profile(spectrum / spectrum.max(), min(spectrum.shape))
        return photon_noise(density(plane), pixel_size, profile, random)

    def lower_dose(z: int, values: Floats) -> Floats:
        plane, random = without_padding(values), np.random.default_rng([seed, z])
        original = np.asarray(values, dtype=np.float64)
        inside = object_mask(plane)
        if not inside.any():
            return original
        level: NDArray[np.floating] | float
        if sigma is None:
            own = estimate_noise(plane, threads=1)
            photons = _without_anatomy(own.spectrum)
            noise = draw(plane, photons if spectrum is None else spectrum, random)
            # The slice's own level knows the bowtie, and what lies outside the field of view.
            noise /= _local_level(noise)
            level = own.map * np.sqrt(photons.mean() * (1 / dose - 1))
        else:
            noise = draw(plane, _spectrum("soft") if spectrum is None else spectrum, random)
            level = sigma / np.float64(1 if white else np.sqrt(np.mean(noise[inside] ** 2)))
        return np.where(np.isnan(plane), original, plane + level * noise)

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

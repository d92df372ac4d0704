"""The noise power spectrum, from square regions that hold nothing but noise."""

from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import ArrayLike

from fdsc.evaluation.images import Floats, each_slice, object_mask, positive, widened

REGION_SIDE = 32  # pixels: fits between a liver's vessels, and still resolves a kernel's peak
FLATNESS_MARGIN = 1.5  # regions this much rougher than the flattest hundredth still count as flat


@dataclass(frozen=True)
class NoiseSpectrum:
    """A noise power spectrum (NPS).

    Attributes
    ----------
    frequency, power : ndarray
        The radial profile up to the Nyquist frequency: cycles/mm, and HU² mm².
    plane : ndarray
        The whole spectrum, in FFT order. Its integral is the regions' variance.
    sigma : float
        The noise's standard deviation. From `evaluate`, it is the one that `estimate_noise` reads.
    mean_frequency : float
        The profile's centre of mass. A fall means coarser, blotchier grain.
    region_sd : float
        The standard deviation in the regions, with whatever anatomy they hold.
    """

    frequency: Floats
    power: Floats
    plane: Floats
    sigma: float
    mean_frequency: float
    region_sd: float


def noise_power_spectrum(regions: ArrayLike, pixel_size: float = 1.0) -> NoiseSpectrum:
    """Average the periodograms of uniform regions, after taking a fitted plane from each.

    Parameters
    ----------
    regions : array_like
        Square regions, ``(count, side, side)``.
    pixel_size : float
        In mm. Frequencies are in cycles per pixel without it.

    Returns
    -------
    NoiseSpectrum
    """
    stack = np.array(regions, dtype=np.float64, ndmin=3)
    side = stack.shape[-1]
    if stack.shape[1:] != (side, side) or side < 4 or len(stack) == 0:
        raise ValueError(f"expected square regions of 4 pixels or more, got {stack.shape}")
    if not np.isfinite(stack).all():
        raise ValueError("the regions hold padding")
    pixel_size = positive("pixel_size", pixel_size)

    ramp = np.arange(side) - (side - 1) / 2
    for trend in np.broadcast_arrays(np.ones((side, side)), ramp, ramp[:, None]):
        stack -= np.tensordot(stack, trend)[:, None, None] * trend / np.sum(trend**2)
    plane = np.mean(np.abs(np.fft.fft2(stack)) ** 2, axis=0) * (pixel_size / side) ** 2
    frequency, power = (values[: side // 2 + 1] for values in radial_profile(plane, side))
    frequency = frequency / pixel_size
    mean_frequency = float(frequency @ power / power.sum()) if power.any() else 0.0
    deviation = float(stack.std())
    return NoiseSpectrum(frequency, power, plane, deviation, mean_frequency, deviation)


def radial_frequency(shape: tuple[int, ...]) -> Floats:
    """The frequency of each entry of a 2-D FFT, in cycles per pixel."""
    return np.asarray(np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.fftfreq(shape[1])))


def radial_profile(plane: Floats, rings_per_cycle: int) -> tuple[Floats, Floats]:
    """The mean frequency and mean power in each ring of a spectrum that is in FFT order."""
    frequency = radial_frequency(plane.shape)
    ring = np.rint(frequency * rings_per_cycle).astype(int)
    rings = np.unique(ring)
    return scipy.ndimage.mean(frequency, ring, rings), scipy.ndimage.mean(plane, ring, rings)


def flat_regions(slices: list[Floats]) -> list[tuple[int, slice, slice]]:
    """Find the regions of the object with the least anatomy: their slices, rows and columns."""
    side = REGION_SIDE

    def regions_in(z: int, image: Floats) -> list[tuple[float, int, int, int]]:
        inside = scipy.ndimage.minimum_filter(object_mask(image), side, mode="constant")
        smooth = scipy.ndimage.gaussian_filter(widened(np.nan_to_num(image), mode="symmetric"), 2)
        mean, square = (scipy.ndimage.uniform_filter(smooth**k, side) for k in (1, 2))
        roughness = np.sqrt((square - mean**2).clip(0))
        step = side // 4
        return [(roughness[y, x], z, y, x) for y, x in np.argwhere(inside[::step, ::step]) * step]

    found = [region for regions in each_slice(regions_in, slices) for region in regions]
    if not found:
        return []
    limit = FLATNESS_MARGIN * np.percentile([rough for rough, *_ in found], 1)
    half = side // 2
    return [
        (z, slice(y - half, y + half), slice(x - half, x + half))
        for rough, z, y, x in found
        if rough <= limit
    ]

"""The noise power spectrum, from square regions that hold nothing but noise."""

from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import ArrayLike

from fdsc.evaluation.images import (
    Floats,
    as_floats,
    each_slice,
    object_mask,
    positive,
    spread,
    widened,
)

REGION_SIDE = 32  # pixels: fits between a liver's vessels, and still resolves a kernel's peak
FLATNESS_MARGIN = 1.5  # regions this much rougher than the flattest hundredth still count as flat
ROUNDING = 1e-6  # of the largest value; less roughness than this is the arithmetic's
MOST_REGIONS = 2048  # two million pixels, which give the spectrum to about 1%
TAPERED_SHARE = 0.25  # of a region's side; more leaks less power, and wastes more of the pixels


@dataclass(frozen=True)
class NoiseSpectrum:
    """A noise power spectrum (NPS), as `noise_power_spectrum` measures it.

    Attributes
    ----------
    frequency, power : numpy.ndarray
        The radial profile up to the Nyquist frequency, in cycles/mm and HU² mm². The power at 0
        is extrapolated.
    plane : numpy.ndarray
        The 2-D spectrum, in FFT order. Its integral is the variance in the ROIs.
    sigma : float
        The standard deviation of the noise. From `evaluate` it is what `fdsc.estimate_noise` reads,
        and otherwise it is `region_sd`.
    mean_frequency : float
        The profile's centre of mass, often called f_av. A fall means a coarser, blotchier texture.
    region_sd : float
        The standard deviation in the ROIs, with whatever anatomy they hold.
    """

    frequency: Floats
    power: Floats
    plane: Floats
    sigma: float
    mean_frequency: float
    region_sd: float


def noise_power_spectrum(regions: ArrayLike, pixel_size: float = 1.0) -> NoiseSpectrum:
    """Measure the noise power spectrum (NPS) in uniform regions of interest (ROIs).

    A fitted plane is taken from each ROI, its edges are tapered, and the periodograms are averaged.
    Anatomy reads as low-frequency noise, so use a water phantom or the difference of two scans if
    you can. The ROIs should be at least three periods of the mean frequency wide. In smaller ones,
    coarse noise seems finer and weaker than it is.

    Parameters
    ----------
    regions : array_like
        Square ROIs, `(count, side, side)`. They may overlap.
    pixel_size : float
        The side of a pixel in mm. Without it, frequencies are in cycles per pixel.

    Returns
    -------
    NoiseSpectrum
        The 2-D spectrum, its radial profile and its mean frequency.

    Examples
    --------
    White noise has a flat NPS, so its mean frequency is half of the Nyquist frequency.

    >>> import numpy as np
    >>> from fdsc.evaluation import noise_power_spectrum
    >>> regions = np.random.default_rng(0).normal(0, 20, (100, 32, 32))
    >>> nps = noise_power_spectrum(regions, pixel_size=0.5)
    >>> print(f"{nps.sigma:.0f} HU, {nps.mean_frequency:.1f} cycles/mm")
    20 HU, 0.5 cycles/mm
    """
    stack = np.array(as_floats(regions), ndmin=3, copy=None)
    side = stack.shape[-1]
    if stack.shape[1:] != (side, side) or side < 4 or len(stack) == 0:
        raise ValueError(f"expected square regions of 4 pixels or more, got {stack.shape}")
    if not np.isfinite(stack).all():
        raise ValueError("the regions hold padding")
    pixel_size = positive("pixel_size", pixel_size)

    ramp = np.arange(side) - (side - 1) / 2
    trends = np.stack(np.broadcast_arrays(np.ones((side, side)), ramp, ramp[:, None]))
    trends /= np.linalg.norm(trends, axis=(1, 2), keepdims=True)
    stack -= np.tensordot(np.tensordot(stack, trends, ((1, 2), (1, 2))), trends, 1)
    deviation = float(stack.std())
    plane = _periodogram(stack, trends)
    if plane.any():
        plane *= (deviation * pixel_size) ** 2 / plane.mean()

    frequency, power = (values[: side // 2 + 1] for values in radial_profile(plane, side))
    # No region shows the power at 0. A straight line is right for white noise and for a ramp.
    power[0] = max(0, np.polyfit(frequency[1:3], power[1:3], 1)[1])
    frequency = frequency / pixel_size
    area, moment = (np.trapezoid(curve, frequency) for curve in (power, frequency * power))
    mean_frequency = float(moment / area) if area else 0.0
    return NoiseSpectrum(frequency, power, plane, deviation, mean_frequency, deviation)


def _periodogram(regions: Floats, trends: Floats) -> Floats:
    """The power in regions that have lost these orthonormal trends, at any scale."""
    # Without a taper, coarse noise leaks into the high frequencies, and seems finer than it is.
    side = regions.shape[-1]
    places = np.arange(side) + 0.5
    rise = np.minimum(places, side - places) / (TAPERED_SHARE * side / 2)
    edge = np.sin(np.pi / 2 * rise.clip(max=1)) ** 2
    taper = np.outer(edge, edge)
    # The trends took some of the noise with them. This is what they leave of white noise.
    response = np.sum(taper**2) - _summed_power(trends * taper)
    response[0, 0] = np.inf
    return np.asarray(_summed_power(regions * taper) / response)


def _summed_power(stack: Floats) -> Floats:
    return np.asarray(np.sum(np.abs(np.fft.fft2(stack)) ** 2, axis=0))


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
        roughness = np.sqrt((square - mean**2).clip(ROUNDING**2 * square.max()))
        step = side // 4
        centres = np.argwhere(inside[::step, ::step]) * step
        return [(roughness[y, x], z, y, x) for y, x in centres.tolist()]

    found = [region for regions in each_slice(regions_in, slices) for region in regions]
    if not found:
        return []
    limit = FLATNESS_MARGIN * np.percentile([rough for rough, *_ in found], 1)
    flat = [place for rough, *place in found if rough <= limit]
    half = side // 2
    return [
        (z, slice(y - half, y + half), slice(x - half, x + half))
        for z, y, x in (flat[i] for i in spread(len(flat), MOST_REGIONS))
    ]

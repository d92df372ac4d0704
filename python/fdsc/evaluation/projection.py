"""The photon noise of parallel rays, through filtered back-projection in the Fourier domain.

A ray within 45° of the columns is ``x + slope * y = intercept``; the others are the same in the
transposed slice. With evenly spaced slopes (a linogram), projecting and back-projecting are chirp-z
transforms at each frequency along x. They interpolate nothing, and take a time of n² log n.
"""

import math

import numpy as np
import scipy
from numpy.typing import NDArray

from fdsc.evaluation.images import Floats, Singles, resized

Complex = NDArray[np.complex64]

WATER_ATTENUATION = 0.019  # per mm, at about 70 keV
COMPENSATION = 0.25  # share of the attenuation that the bowtie and tube modulation make up for
STARVATION = 8.0  # attenuation past which a scanner smooths a ray and it gets no noisier
COARSE_SIDE, COARSE_VIEWS = 128, 32  # at most; enough for the photon counts, which vary slowly
SMALLEST_SIDE = 32  # a smaller slice is padded, so that it has views and frequencies enough
VALUES_AT_ONCE = 2**16  # of a chirp-z transform, so that it stays in the cache


def photon_noise(
    density: Floats, pixel_size: float, profile: tuple[Floats, Floats], random: np.random.Generator
) -> Singles:
    """Draw the noise of a slice whose attenuation is `density` times water's, at any scale.

    `profile` is the radial spectrum that it is to have: frequencies in cycles/pixel, and powers.
    """
    factor = 1 << ((max(density.shape) - 1) // COARSE_SIDE).bit_length()
    rows, columns = density.shape
    height, width = (math.ceil(max(side, SMALLEST_SIDE) / factor) for side in density.shape)
    padded = np.zeros((factor * height, factor * width), np.float32)
    padded[:rows, :columns] = density
    coarse = resized(padded, (height, width)) * (WATER_ATTENUATION * pixel_size * factor)
    down, across = (_of_steep_rays(part, factor, profile, random) for part in (coarse, coarse.T))
    return (down + across.T)[:rows, :columns]


def _of_steep_rays(
    coarse: Singles, factor: int, profile: tuple[Floats, Floats], random: np.random.Generator
) -> Singles:
    """The noise from half of the views. A pixel of `coarse` has `factor` pixels a side."""
    height, width = coarse.shape
    left = (height + 1) // 2  # where the slice starts among the intercepts
    right = scipy.fft.next_fast_len(width + 2 * left, real=True) - width - left
    attenuation = _projected(np.pad(coarse, [(0, 0), (left, right)])).clip(0, STARVATION)
    # The logarithm of a Poisson count N has variance 1/N, and is Gaussian at any clinical dose.
    deviation = np.exp((1 - COMPENSATION) / 2 * attenuation)

    rows, rays = factor * height, factor * (left + width + right)
    views = rows // 2
    sinogram = random.standard_normal((views, rays), np.float32) * resized(deviation, (views, rays))
    spectra = scipy.fft.rfft(sinogram) * _kernel(views, rays, profile)
    image = scipy.fft.irfft(_sheared_sums(spectra, rows, 2 / (views * rays)), rays)
    return np.asarray(image[:, factor * left : factor * (left + width)])


def _projected(image: Singles) -> Singles:
    """The line integrals of an image that has room on both sides: a row for each view."""
    rays = image.shape[1]
    spectra = _sheared_sums(scipy.fft.rfft(image), COARSE_VIEWS, -2 / (COARSE_VIEWS * rays))
    return np.asarray(scipy.fft.irfft(spectra, rays) * _secants(COARSE_VIEWS), np.float32)


def _secants(views: int) -> Floats:
    """The length of each view's rays for each row that they cross, as a column."""
    return np.hypot(1, 2 / views * _centred(views))[:, None]


def _kernel(views: int, rays: int, profile: tuple[Floats, Floats]) -> Singles:
    """The filter of each view. It has a ramp, since the views crowd together at low frequencies."""
    along_x = scipy.fft.rfftfreq(rays)
    ramp = np.maximum(along_x, 0.25 / rays)
    power = np.interp(_secants(views) * along_x, *profile) * (ramp / views)
    return np.asarray(np.sqrt(power, dtype=np.float32))


def _sheared_sums(spectra: Complex, count: int, step: float) -> Complex:
    """``result[b, k] = Σₐ spectra[a, k] exp(2πi step k a b)``, with a and b from their middles.

    This is Bluestein's method: 2ab = a² + b² − (b − a)² makes the sum a convolution.
    """
    given, frequencies = spectra.shape
    length = scipy.fft.next_fast_len(given + count - 1)
    places = _centred(given), _centred(count), _centred(given + count - 1)
    squares = [(np.pi * step * place**2).astype(np.float32) for place in places]
    result = np.empty((count, frequencies), np.complex64)
    block = max(1, VALUES_AT_ONCE // length)
    for first in range(0, frequencies, block):
        part = slice(first, min(first + block, frequencies))
        k = np.arange(part.start, part.stop, dtype=np.float32)[:, None]
        product = scipy.fft.fft(spectra[:, part].T * _turned(k * squares[0]), length)
        product *= scipy.fft.fft(_turned(-k * squares[2]), length)
        sums = scipy.fft.ifft(product, overwrite_x=True)[:, given - 1 : given - 1 + count]
        result[:, part] = (sums * _turned(k * squares[1])).T
    return result


def _centred(count: int) -> Floats:
    return np.arange(count, dtype=np.float64) - (count - 1) / 2


def _turned(angles: Singles) -> Complex:
    """exp(i angles). NumPy has SIMD for sine and cosine, but not for a complex exponential."""
    result = np.empty(angles.shape, np.complex64)
    result.real, result.imag = np.cos(angles), np.sin(angles)
    return result

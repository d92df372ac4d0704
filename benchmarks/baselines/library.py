"""The peers that a library provides."""

import bm3d as tampere
import bm4d
import numpy as np
from skimage.restoration import denoise_nl_means

from results import cached
from scans import Volume

np.trapz = np.trapezoid  # noqa: NPY201 (bm3d 4.0.3 calls the name that NumPy 2.4 removed)


@cached
def nlm(noisy: Volume, sigma: float, decay: float, patch: int, distance: int) -> Volume:
    """Non-local means, with scikit-image's h equal to `decay` σ."""
    return denoise_nl_means(noisy, patch, distance, decay * sigma, sigma=sigma)


@cached
def bm3d(noisy: Volume, sigma: float, factor: float) -> Volume:
    """BM3D for white noise of `factor` σ."""
    return _both_stages(noisy, factor * sigma)


@cached
def bm3d_with_spectrum(noisy: Volume, plane: Volume) -> Volume:
    """BM3D for correlated noise, given a small power spectrum whose mean is the variance."""
    covariance = np.fft.fftshift(np.fft.ifft2(plane).real)
    return _both_stages(noisy, np.abs(np.fft.fft2(covariance, noisy.shape)) * noisy.size)


@cached
def bm4d_with_spectrum(noisy: Volume, plane: Volume) -> Volume:
    """BM4D for slices with independent noise, given one slice's spectrum as above."""
    power = np.broadcast_to(plane, noisy.shape) * noisy.size
    return bm4d.bm4d(np.moveaxis(noisy, 0, -1), np.moveaxis(power, 0, -1)).transpose(2, 0, 1)


def _both_stages(noisy: Volume, noise: float | Volume) -> Volume:
    profile = tampere.BM3DProfile()
    profile.num_threads = 1  # with more, results vary from run to run
    return tampere.bm3d(noisy, noise, profile).astype(np.float32)

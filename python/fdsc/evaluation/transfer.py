"""Resolution at a given contrast: the task transfer function of a round insert."""

from dataclasses import dataclass

import numpy as np
import scipy

from fdsc.evaluation.images import Floats, Slices, as_slices, positive, radii, without_padding

BIN_WIDTH = 0.1  # pixels; a circle meets the grid at every phase, so the edge is oversampled
SMALLEST_RADIUS = 3.0  # pixels
LEAST_CONTRAST = 8.0  # over the noise of the mean slice; below it, the curve is mostly noise
LEAST_CYCLES = 0.65  # f50 times the radius; below it, the blur fills the insert and f50 reads high


@dataclass(frozen=True)
class TransferFunction:
    """A task transfer function (TTF), as `task_transfer_function` measures it.

    Attributes
    ----------
    frequency, transfer : numpy.ndarray
        Frequencies in cycles/mm up to the Nyquist frequency, and the share of contrast that is
        kept at each.
    f50 : float
        The frequency at which the transfer first falls to 50%. It is NaN if the transfer never
        does, if the contrast is under 8 times the noise, or if the insert is too small for so
        wide a blur.
    contrast : float
        The mean in the middle of the insert, less that of its surroundings.
    noise : float
        The standard deviation of those surroundings, in the mean of the slices.
    """

    frequency: Floats
    transfer: Floats
    f50: float
    contrast: float
    noise: float


def task_transfer_function(
    image: Slices, centre: tuple[float, float], radius: float, pixel_size: float = 1.0
) -> TransferFunction:
    """Measure the resolution from the edge of a round insert, as a task transfer function (TTF).

    The TTF is the modulation transfer function (MTF) at one contrast and one noise level. A
    denoiser is not linear, so measure it with an insert near the contrast that matters to you, at
    the dose that you use.

    Parameters
    ----------
    image : array_like
        A slice, or slices to average. Their mean needs a contrast of about 15 times its noise.
    centre : tuple of float
        The insert's `(y, x)` in pixels, counted from 0. It is refined, so it may be a pixel off.
    radius : float
        The insert's radius in pixels, at least 3. The background must be uniform to twice that.
    pixel_size : float
        The side of a pixel in mm. Without it, frequencies are in cycles per pixel.

    Returns
    -------
    TransferFunction
        The curve, and the frequency at which it falls to 50%.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy.special import ndtr
    >>> from fdsc.evaluation import task_transfer_function
    >>> rod = 100 * ndtr(16 - np.hypot(*np.ogrid[-40:41, -40:41]))  # a Gaussian blur of 1 pixel
    >>> ttf = task_transfer_function(rod, centre=(40, 40), radius=16, pixel_size=0.5)
    >>> print(f"{ttf.f50:.2f} cycles/mm at {ttf.contrast:.0f} HU")
    0.37 cycles/mm at 100 HU
    """
    pixel_size = positive("pixel_size", pixel_size)
    if not radius >= SMALLEST_RADIUS:
        raise ValueError(f"the insert's radius must be at least {SMALLEST_RADIUS:g} pixels")
    mean = regions_around(image, centre, 2 * radius).mean(axis=0)
    centre = ((len(mean) - 1) / 2,) * 2
    distance = radii(mean.shape, centre)
    surroundings = mean[(distance > 1.5 * radius) & (distance <= 2 * radius)]
    noise = float(surroundings.std())
    mean -= surroundings.mean()
    contrast = float(mean[distance < radius / 2].mean())
    if contrast == 0:
        raise ValueError("the insert has no contrast")
    for _ in range(3):
        centre = scipy.ndimage.center_of_mass(mean * (distance < 1.5 * radius))
        distance = radii(mean.shape, centre)

    steps = np.arange(0, 2 * radius, BIN_WIDTH)
    ring = np.rint(distance / BIN_WIDTH).astype(int)
    ring_means = (scipy.ndimage.mean(v, ring, np.unique(ring)) for v in (distance, mean))
    edge = np.interp(steps, *ring_means)
    # The taper keeps the noise far from the edge out of the spectrum.
    line = np.diff(edge) * scipy.signal.windows.tukey(len(steps) - 1, 0.5)
    frequency = np.linspace(0, 0.5, 101)
    transfer = np.abs(np.exp(-2j * np.pi * np.outer(frequency, steps[1:])) @ line / line.sum())
    frequency = frequency / pixel_size
    below = int(np.argmax(transfer < 0.5))
    crossing = [below, below - 1]
    f50 = np.interp(0.5, transfer[crossing], frequency[crossing]) if below else np.nan
    if abs(contrast) < LEAST_CONTRAST * noise or f50 * pixel_size * radius < LEAST_CYCLES:
        f50 = np.nan
    return TransferFunction(frequency, transfer, float(f50), contrast, noise)


def regions_around(image: Slices, centre: tuple[float, float], reach: float) -> Floats:
    """From each slice, the square that extends `reach` pixels from the pixel nearest a point."""
    slices = as_slices(image)
    shape = np.shape(slices[0])
    first, last = np.rint(centre) - np.ceil(reach), np.rint(centre) + np.ceil(reach)
    if not (np.all(first >= 0) and np.all(last < shape)):
        place = "row {:g}, column {:g} in {} x {} pixels".format(*centre, *shape)
        raise ValueError(f"the insert, at {place}, needs {reach:g} on each side of its centre")
    box = tuple(slice(int(a), int(b) + 1) for a, b in zip(first, last, strict=True))
    regions = np.stack([without_padding(slices[z])[box].copy() for z in range(len(slices))])
    if np.isnan(regions).any():
        raise ValueError("there is padding around the insert")
    return regions

"""Resolution at a given contrast: the task transfer function of a round insert."""

from dataclasses import dataclass

import numpy as np
import scipy

from fdsc.evaluation.images import Floats, Slices, as_slices, positive, radii, without_padding

BIN_WIDTH = 0.1  # pixels; a circle meets the grid at every phase, so the edge is oversampled
SMALLEST_RADIUS = 3.0  # pixels
LEAST_CONTRAST = 8.0  # over the noise of the mean slice; below it, the curve is mostly noise


@dataclass(frozen=True)
class TransferFunction:
    """A task transfer function (TTF).

    Attributes
    ----------
    frequency, transfer : ndarray
        Cycles/mm up to the Nyquist frequency, and the share of contrast that each keeps.
    f50 : float
        Where the transfer first falls to a half; NaN if it does not, or if noise hides it.
    contrast : float
        The middle of the insert less its surroundings.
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
    """Measure the transfer function from the edge of a round insert.

    Parameters
    ----------
    image : array_like
        A slice, or slices to average. Their mean needs a contrast of about 15 times its noise.
    centre, radius : (float, float), float
        The insert's ``(y, x)`` and radius in pixels. The centre is refined, so it may be a pixel
        off. The background must be uniform out to twice the radius.
    pixel_size : float
        In mm. Frequencies are in cycles per pixel without it.

    Returns
    -------
    TransferFunction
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
    if abs(contrast) < LEAST_CONTRAST * noise:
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

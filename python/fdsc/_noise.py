"""The noise of a scan, measured from the scan alone."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fdsc import _core
from fdsc._arguments import Array, optional_number, slices, thread_count
from fdsc._gate import NoiseModelFile
from fdsc._series import Series, mask_bytes, slices_first

# Gives some slices of a series, and their mask.
SampleReader = Callable[[list[int]], tuple[Array, Array | None]]

_SPECTRUM_SHAPE = (_core.NoiseModel.spectrum_size,) * 2


@dataclass(frozen=True, eq=False, repr=False)
class NoiseModel:
    """The level and the noise power spectrum (NPS) of an image, as `estimate_noise` finds them.

    Given to `denoise` as `noise`, it supplies only the NPS, and each slice still gives its own
    level. So a model from a water phantom serves scans at any dose, but only those with the same
    reconstruction kernel and pixel size. `"learned"` accepts a model, and has no need of one.

    Attributes
    ----------
    sigma : float
        The typical standard deviation of the noise in the object, in the image's units.
    spectrum : numpy.ndarray
        The NPS with a mean of 1, on a 32 × 32 grid in FFT order. Along each axis, its frequencies
        are `numpy.fft.fftfreq(32)` cycles per pixel.
    map : numpy.ndarray
        The standard deviation at each pixel of the image, and 0 at padding. It belongs to one
        image, so `save` leaves it out.
    """

    sigma: float
    spectrum: NDArray[np.float32]
    map: NDArray[np.float32]

    def __post_init__(self) -> None:
        if np.shape(self.spectrum) != _SPECTRUM_SHAPE:
            raise ValueError(f"spectrum must have shape {_SPECTRUM_SHAPE}")

    def __repr__(self) -> str:
        axis = np.fft.fftfreq(len(self.spectrum))
        power = np.asarray(self.spectrum, float)
        mean = np.sum(np.hypot(axis[:, None], axis) * power) / (power.sum() or np.nan)
        levels = f"a map of {np.shape(self.map)}" if np.size(self.map) else "no map"
        facts = f"sigma {self.sigma:.3g}, mean frequency {mean:.2f} cycles/pixel, {levels}"
        return f"<fdsc.NoiseModel: {facts}>"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `sigma` and `spectrum` as a NumPy archive, under exactly this name.

        The file appears whole or not at all. It replaces an earlier model, and nothing else.
        """
        output = NoiseModelFile(Path(path), overwrite=True)
        with output.staged() as staged, staged.open("wb") as file:
            np.savez(file, sigma=self.sigma, spectrum=self.spectrum, map=np.empty(0, np.float32))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model that `save` wrote.

        Raises
        ------
        FormatError
            If the file is damaged, or is not a noise model.
        """
        with Path(path).open("rb") as file:
            try:
                stored = np.lib.npyio.NpzFile(file)
                return cls(float(stored["sigma"]), stored["spectrum"], stored["map"])
            except Exception as error:  # zipfile and NumPy meet damage with eight kinds or more
                raise _core.FormatError(f"{path}: not an fdsc noise model") from error


def to_core(model: NoiseModel) -> _core.NoiseModel:
    return _core.NoiseModel(np.ravel(model.spectrum).tolist(), model.sigma)


def from_core(model: _core.NoiseModel, levels: NDArray[np.float32] | None = None) -> NoiseModel:
    spectrum = np.array(model.spectrum, np.float32).reshape(_SPECTRUM_SHAPE)
    return NoiseModel(model.sigma, spectrum, np.empty(0, np.float32) if levels is None else levels)


def from_samples[Measure: (float, _core.NoiseModel)](
    measure: Callable[..., Measure], shape: tuple[int, ...], read: SampleReader, *settings: Any
) -> Measure:
    """What the core would measure on a whole series, from just the slices that it needs."""
    for sample in _core.noise_samples(*shape):
        values, mask = read(sample)
        found = measure(slices("image", values), mask_bytes(mask), *settings)
        if getattr(found, "sigma", found):
            break
    return found


def noise_sigma(
    series: Sequence[ArrayLike], *, water: float | None = None, threads: int | None = None
) -> float:
    """Measure only the typical noise level of a series, which is quicker than `estimate_noise`.

    Parameters
    ----------
    series : sequence of array_like
        A volume, or a sequence that loads its slices on demand. Only a few are read. Give a single
        slice as `[image]`.
    water, threads : optional
        These are as in `denoise`.

    Returns
    -------
    float
        The `sigma` that `estimate_noise` finds. It is 0 only if no slice has noise to remove.
    """

    def read(sample: list[int]) -> tuple[Array, None]:
        return np.stack([np.array(slices("series", series[i], (2,))) for i in sample]), None

    shape = (len(series), *np.shape(series[0])) if len(series) else (0,)
    if len(shape) != 3:
        raise ValueError(f"series must be one or more 2-D slices, not of shape {shape}")
    settings = optional_number("water", water), thread_count(threads)
    return from_samples(_core.noise_sigma, shape, read, *settings)


def estimate_noise(
    image: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    axis: int | None = None,
    water: float | None = None,
    threads: int | None = None,
) -> NoiseModel:
    """Measure the noise in a slice or a volume: its level at each pixel, and its power spectrum.

    It needs neither a uniform region nor a second scan, because a small network tells noise from
    anatomy. A texture that is as fine as the noise makes the level uncertain. For the NPS of a
    phantom in absolute units, use `fdsc.evaluation.noise_power_spectrum`.

    Parameters
    ----------
    image : array_like
        A slice `(y, x)` or a volume `(z, y, x)`, in any units. A volume gets one spectrum, so its
        slices should share a reconstruction kernel and a pixel size.
    mask, axis, water, threads : optional
        These are as in `denoise`.

    Returns
    -------
    NoiseModel
        The typical standard deviation, its map and the spectrum.

    Examples
    --------
    >>> import numpy as np
    >>> import fdsc
    >>> noise = fdsc.estimate_noise(np.random.default_rng(0).normal(40, 20, (128, 128)))
    >>> print(round(noise.sigma, -1), noise.map.shape, noise.spectrum.shape)
    20.0 (128, 128) (32, 32)
    """
    series, turned_back = slices_first(Series(image, mask), axis)
    pixels, data = slices("image", series.image), mask_bytes(series.mask)
    settings = optional_number("water", water), thread_count(threads)
    model = _core.estimate_noise(pixels, data, *settings)
    levels = np.empty(pixels.shape, np.float32)
    _core.noise_map(pixels, data, model, levels, *settings)
    return from_core(model, turned_back(levels))

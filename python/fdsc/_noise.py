"""The noise of a scan, measured from the scan alone."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fdsc import _core
from fdsc._arguments import (
    Array,
    check_not_empty,
    check_order,
    image_array,
    mask_samples,
    optional_number,
    slices,
    thread_count,
)
from fdsc._gate import NoiseModelFile

# Gives some slices of a series, and their mask.
SampleReader = Callable[[list[int]], tuple[Array, Array | None]]
Measure = TypeVar("Measure", float, _core.NoiseModel)

_SPECTRUM_SHAPE = (_core.NoiseModel.spectrum_size,) * 2


@dataclass(frozen=True, eq=False, repr=False)
class NoiseModel:
    """What `estimate_noise` finds.

    As `noise=` it supplies the spectrum, and each slice still gives its own level. So a model from
    a water phantom serves every scan with that kernel and pixel size, at any dose.

    Attributes
    ----------
    sigma
        The typical standard deviation in the object, in the image's units.
    spectrum
        Noise power on a 32 × 32 grid in FFT order (`numpy.fft.fftfreq(32)`), with a mean of 1.
    map
        The standard deviation at each pixel of the image, and 0 at padding. It belongs to one
        image, so it is not saved.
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
        """Writes a NumPy archive under exactly this name, atomically. It replaces only a model."""
        output = NoiseModelFile(Path(path), overwrite=True)
        with output.staged() as staged, staged.open("wb") as file:
            np.savez(file, sigma=self.sigma, spectrum=self.spectrum, map=np.empty(0, np.float32))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Raises `FormatError` for any file that `save` did not write."""
        from zipfile import BadZipFile  # slow to import, and seldom needed

        with Path(path).open("rb") as file:
            try:
                stored = np.lib.npyio.NpzFile(file)
                return cls(float(stored["sigma"]), stored["spectrum"], stored["map"])
            except (BadZipFile, KeyError, TypeError, ValueError) as error:
                raise _core.FormatError(f"{path}: not an fdsc noise model") from error


def to_core(model: NoiseModel) -> _core.NoiseModel:
    return _core.NoiseModel(np.ravel(model.spectrum).tolist(), model.sigma)


def from_core(model: _core.NoiseModel, levels: NDArray[np.float32] | None = None) -> NoiseModel:
    spectrum = np.array(model.spectrum, np.float32).reshape(_SPECTRUM_SHAPE)
    return NoiseModel(model.sigma, spectrum, np.empty(0, np.float32) if levels is None else levels)


def from_samples(
    measure: Callable[..., Measure], shape: tuple[int, ...], read: SampleReader, *settings: Any
) -> Measure:
    """What the core would measure on a whole series, from just the slices that it needs."""
    for sample in _core.noise_samples(*shape):
        values, mask = read(sample)
        pixels = slices("image", values)
        found = measure(pixels, mask_samples(mask, pixels.shape), *settings)
        if getattr(found, "sigma", found):
            break
    return found


def noise_sigma(
    series: Sequence[ArrayLike], *, water: float | None = None, threads: int | None = None
) -> float:
    """The `sigma` of `estimate_noise`, for slices that may load on demand. It reads only a few.

    It is 0 only if no slice has any noise to remove.
    """

    def read(sample: list[int]) -> tuple[Array, None]:
        return np.stack([np.array(slices("series", series[i], (2,))) for i in sample]), None

    shape = (len(series), *np.shape(series[0]))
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
    """Measure the noise of a slice or a series: one spectrum, and a level at every pixel.

    The arguments are those of `denoise`.
    """
    values = image_array(image)
    if axis is None:
        check_order(values.shape)
    elif values.ndim == 3:
        parts: list[Any] = [values, mask]
        moved = [np.moveaxis(part, axis, 0) if np.ndim(part) == 3 else part for part in parts]
        model = _estimate(moved[0], moved[1], water, threads)
        return replace(model, map=np.moveaxis(model.map, 0, axis))
    return _estimate(values, mask, water, threads)


def _estimate(image: Any, mask: Any, water: float | None, threads: int | None) -> NoiseModel:
    pixels = slices("image", image)
    data = mask_samples(mask, pixels.shape)
    check_not_empty(data)
    settings = optional_number("water", water), thread_count(threads)
    model = _core.estimate_noise(pixels, data, *settings)
    levels = np.empty(pixels.shape, np.float32)
    _core.noise_map(pixels, data, model, levels, *settings)
    return from_core(model, levels)

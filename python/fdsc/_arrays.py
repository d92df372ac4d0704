"""Denoising arrays as people have them: NumPy's, Dask's and PyTorch's, of any dimensions."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np

from fdsc import _arguments as arguments
from fdsc._arguments import Array, Progress
from fdsc._engine import Engine
from fdsc._series import Series, is_lazy, is_tensor, slices_first, with_checked_maps


def denoise_array(
    engine: Engine, given: Series, axis: int | None, progress: Progress | None
) -> Any:
    """Return the kind of array that was given, in its shape."""
    series, turned_back = slices_first(given, axis)
    if engine.joint and series.image.ndim != 4:
        shape = tuple(np.shape(given.image))
        raise ValueError(f"joint denoising needs an image of (t, z, y, x), not shape {shape}")
    result = turned_back(_in_volumes(engine, series, arguments.callback(progress)))
    return sys.modules["torch"].from_numpy(result) if is_tensor(given.image) else result


def denoise_part(engine: Engine, given: Series, wanted: slice, progress: Progress | None) -> Array:
    """Some slices of a volume in memory."""
    image = arguments.image_array(given.image)
    if image.ndim != 3 + engine.joint:
        raise ValueError(f"volume must be {3 + engine.joint}-D, not of shape {image.shape}")
    if not isinstance(wanted, slice):
        raise TypeError(f"wanted must be a slice, not {type(wanted).__name__}")
    chosen = range(len(image))[wanted]
    if not chosen or chosen.step != 1:
        raise ValueError(f"wanted must be some of the {len(image)} slices in a row, not {wanted}")
    series = with_checked_maps(replace(given, image=image), image.shape)
    return engine.part(series, slice(chosen.start, chosen.stop), arguments.callback(progress))


def _in_volumes(engine: Engine, series: Series, progress: Progress | None) -> Any:
    image = series.image
    if engine.joint:
        by_slice = series.changed(lambda part: part.swapaxes(0, 1))
        return _one(engine, by_slice, progress).swapaxes(0, 1)
    if image.ndim <= 3:
        return _one(engine, series, progress)
    if len(image) == 0:
        raise ValueError(f"image is empty: its shape is {image.shape}")

    def volume(index: int) -> Any:
        share = None if progress is None else lambda done: progress((index + done) / len(image))
        return _in_volumes(engine, series.changed(lambda part: part[index]), share)

    if is_lazy(image):
        volumes: Any = np.stack([volume(index) for index in range(len(image))])
        return volumes.rechunk(image.chunks)
    empty = np.ma.empty if arguments.is_masked(image) else np.empty
    result = empty(image.shape, arguments.result_dtype(image.dtype))
    for index in range(len(image)):
        result[index] = volume(index)
    return result


def _one(engine: Engine, series: Series, progress: Progress | None) -> Any:
    if not is_lazy(series.image):
        return engine.part(series, progress=progress)
    if progress is not None:
        raise ValueError("progress does not apply to a Dask array; use Dask's own")
    from fdsc._lazy import denoise_lazily

    return denoise_lazily(engine, series)

"""Arrays as people have them: NumPy's, Dask's and PyTorch's, of any dimensions and axis order."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np

from fdsc import _arguments as arguments
from fdsc._arguments import Progress
from fdsc._engine import Engine, Series


def denoise_array(
    engine: Engine, given: Series, axis: int | None, progress: Progress | None
) -> Any:
    """Return the kind of array that was given, in its shape."""
    if _is(given.image, "torch", "Tensor"):
        mask, level = _from_tensor(given.mask), _from_tensor(given.noise_level)
        plain = Series(_from_tensor(given.image), mask, level, given.spacing)
        return sys.modules["torch"].from_numpy(denoise_array(engine, plain, axis, progress))
    image = given.image if _is_lazy(given.image) else arguments.image_array(given.image)
    if image.ndim < 2:
        raise ValueError(f"image must have 2 or more dimensions, not shape {image.shape}")
    if engine.joint and image.ndim != 4:
        raise ValueError(f"joint denoising needs an image of (t, z, y, x), not shape {image.shape}")
    if axis is None:
        arguments.check_order(image.shape)
        return _in_volumes(engine, _with_checked_maps(replace(given, image=image)), progress)

    back = _from_the_end(axis, image.ndim)
    moved = [
        np.moveaxis(part, back, -3) if np.ndim(part) >= 3 else part
        for part in (image, given.mask, given.noise_level)
    ]
    spacing = given.spacing
    if spacing is not None and np.shape(spacing) == (3,):
        spacing = [spacing[back], *(size for i, size in enumerate(spacing) if i - 3 != back)]
    if back != -3 and not _is_lazy(image):  # each pixel is read several times, so a copy pays
        moved[0] = moved[0].copy(order="C")
    series = _with_checked_maps(Series(moved[0], moved[1], moved[2], spacing))
    return np.moveaxis(_in_volumes(engine, series, progress), -3, back)


def _is(value: object, module: str, kind: str) -> bool:
    """Nobody can hold such an array without having imported its module, so we need not."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], kind))


def _is_lazy(value: object) -> bool:
    return _is(value, "dask.array", "Array")


def _from_tensor(value: Any) -> Any:
    if not _is(value, "torch", "Tensor"):
        return value
    if value.device.type != "cpu":
        raise ValueError(f"a tensor must be on the CPU, not on {value.device}; use .cpu()")
    is_narrow = value.is_floating_point() and value.element_size() < 4  # NumPy has no bfloat16
    return (value.float() if is_narrow else value).detach().numpy()


def _from_the_end(axis: int, dimensions: int) -> int:
    axis = arguments.integer("axis", axis, -dimensions, dimensions - 1)
    back = axis - dimensions if axis >= 0 else axis
    if dimensions < 3 or back < -3:
        raise ValueError(
            f"axis must be one of the last three of a volume, not {axis} of {dimensions} "
            "dimensions; the axes before those are separate volumes"
        )
    return back


def _with_checked_maps(series: Series) -> Series:
    """With each map in the image's shape."""
    shape, mask, level = series.image.shape, series.mask, series.noise_level
    arguments.check_shape("image", shape)
    if mask is not None:
        mask = mask if _is_lazy(mask) else np.asarray(mask)
        arguments.check_mask(mask, shape)
        if not _is_lazy(mask):
            arguments.check_not_empty(mask)
        mask = np.broadcast_to(mask.astype(bool, copy=False), shape)
    if np.ndim(level):
        arguments.check_fit("noise_level", np.shape(level), shape)
        level = np.broadcast_to(
            level if _is_lazy(level) else arguments.samples("noise_level", level, None), shape
        )
    return replace(series, mask=mask, noise_level=level)


def _each_part(series: Series, change: Any) -> Series:
    parts = (
        change(part) if np.ndim(part) else part
        for part in (series.image, series.mask, series.noise_level)
    )
    image, mask, level = parts
    return Series(image, mask, level, series.spacing)


def _in_volumes(engine: Engine, series: Series, progress: Progress | None) -> Any:
    image = series.image
    if engine.joint:
        return _one(
            engine, _each_part(series, lambda part: part.swapaxes(0, 1)), progress
        ).swapaxes(0, 1)
    if image.ndim <= 3:
        return _one(engine, series, progress)
    if len(image) == 0:
        raise ValueError(f"image is empty: its shape is {image.shape}")

    def volume(index: int) -> Any:
        report = arguments.callback(progress)
        share = (lambda done: report((index + done) / len(image))) if report else None
        return _in_volumes(engine, _each_part(series, lambda part: part[index]), share)

    if _is_lazy(image):
        return np.stack([volume(index) for index in range(len(image))]).rechunk(image.chunks)  # type: ignore[attr-defined]
    empty = np.ma.empty if arguments.is_masked(image) else np.empty
    result = empty(image.shape, arguments.result_dtype(image.dtype))
    for index in range(len(image)):
        result[index] = volume(index)
    return result


def _one(engine: Engine, series: Series, progress: Progress | None) -> Any:
    if not _is_lazy(series.image):
        return engine.part(series, progress=progress)
    if progress is not None:
        raise ValueError("progress does not apply to a Dask array; use Dask's own")
    from fdsc._lazy import denoise_lazily

    return denoise_lazily(engine, series)

"""An image with its mask and noise level, checked once and turned so that its slices come first."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fdsc import _arguments as arguments
from fdsc._arguments import Array


@dataclass(frozen=True)
class Series:
    """`(..., y, x)`, or `(z, t, y, x)` if joint. Once checked, its maps have that shape."""

    image: Any
    mask: Any = None
    noise_level: Any = None
    spacing: Sequence[float] | None = None

    def changed(self, change: Callable[[Any], Any], dimensions: int = 1) -> Series:
        """With a change made to the image and to each map, if it has so many dimensions."""
        image, mask, level = (
            change(part) if np.ndim(part) >= dimensions else part
            for part in (self.image, self.mask, self.noise_level)
        )
        return Series(image, mask, level, self.spacing)


def slices_first(given: Series, axis: int | None) -> tuple[Series, Callable[[Array], Array]]:
    """Check a user's arrays. Return them as `(..., z, y, x)`, and what turns a result back."""
    image, mask, level = map(_from_tensor, (given.image, given.mask, given.noise_level))
    image = image if is_lazy(image) else arguments.image_array(image)
    if image.ndim < 2:
        raise ValueError(f"image must have 2 or more dimensions, not shape {image.shape}")
    if axis is None:
        arguments.check_order(image.shape)
    back = -3 if axis is None else _from_the_end(axis, image.ndim)
    series, spacing = Series(image, mask, level), given.spacing
    if back != -3:
        series = series.changed(lambda part: np.moveaxis(part, back, -3), dimensions=3)
        if spacing is not None and np.shape(spacing) == (3,):
            spacing = [spacing[back], *(size for i, size in enumerate(spacing) if i - 3 != back)]
    image = series.image
    arguments.check_shape("image", image.shape)
    checked = with_checked_maps(series, image.shape)
    if back != -3 and not is_lazy(image):  # each pixel is read several times, so a copy pays
        image = image.copy(order="C")
    return (
        Series(image, checked.mask, checked.noise_level, spacing),
        lambda result: result if back == -3 else np.moveaxis(result, -3, back),
    )


def with_checked_maps(series: Series, shape: tuple[int, ...]) -> Series:
    """With each map in the image's `shape`. One slice's map may serve every slice."""
    mask, level = series.mask, series.noise_level
    if mask is not None:
        mask = mask if is_lazy(mask) else np.asarray(mask)
        if mask.dtype.kind not in "biu":
            raise TypeError(f"mask must be boolean, not {mask.dtype}")
        _check_fit("mask", mask.shape, shape)
        if not is_lazy(mask) and not mask.any():
            raise ValueError("mask is False everywhere, so there is no image; True marks the data")
        mask = np.broadcast_to(mask.astype(bool, copy=False), shape)
    if np.ndim(level):
        _check_fit("noise_level", np.shape(level), shape)
        level = level if is_lazy(level) else arguments.samples("noise_level", level, None)
        level = np.broadcast_to(level, shape)
    else:
        level = arguments.optional_number("noise_level", level)
    return Series(series.image, mask, level, series.spacing)


def mask_bytes(mask: Any) -> Array | None:
    """A checked mask as the core reads it."""
    return None if mask is None else np.asarray(mask).view(np.uint8)


def is_lazy(value: object) -> bool:
    return _is(value, "dask.array", "Array")


def is_tensor(value: object) -> bool:
    return _is(value, "torch", "Tensor")


def _is(value: object, module: str, kind: str) -> bool:
    """Nobody can hold such an array without having imported its module, so we need not."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], kind))


def _from_tensor(value: Any) -> Any:
    if not is_tensor(value):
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


def _check_fit(name: str, own: tuple[int, ...], shape: tuple[int, ...]) -> None:
    if len(own) < 2 or own != shape[-len(own) :]:
        raise ValueError(f"{name} must have the image's shape {shape}, not {own}")

"""From what users pass to what the core takes. The core itself checks the values."""

import itertools
import math
import os
import sys
import traceback
import warnings
from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fdsc import _core

Array = NDArray[Any]
Progress = Callable[[float], object]

_READ_IN_PLACE = tuple(map(np.dtype, ("f4", "f8", "i2", "u2", "u1")))
_MAX_CHANNELS = 4  # a last axis this short is not the width of a slice
# Two equal axes of at least this length are a slice, if the last one is under that share of them.
_MATRICES = {512: 1.0, 256: 0.5}
_SHORTEST_MATRIX = 64


def samples(name: str, values: ArrayLike, dimensions: tuple[int, ...] | None = (2, 3)) -> Array:
    """An array that the core can read, copied only if it must be. Masked values become NaN."""
    array = np.asanyarray(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must have a real dtype, not {array.dtype}")
    if dimensions and array.ndim not in dimensions:
        allowed = " or ".join(map(str, dimensions))
        raise ValueError(f"{name} must have {allowed} dimensions, not shape {array.shape}")
    exact = np.float32 if np.can_cast(array.dtype, np.float32) else np.float64
    if is_masked(array):
        return np.asarray(np.ma.filled(array.astype(exact), np.nan))
    if array.dtype in _READ_IN_PLACE and array.flags.aligned:
        return np.asarray(array)
    return np.array(array, dtype=exact)


def slices(name: str, values: ArrayLike, dimensions: tuple[int, ...] = (2, 3)) -> Array:
    """The samples of an image, whose size is checked before it can be copied."""
    array = np.asanyarray(values)
    check_shape(name, array.shape)
    return samples(name, array, dimensions)


def image_array(image: ArrayLike) -> Array:
    """A user's own image, which unlike a stack of ours may be a slip."""
    if isinstance(image, str | os.PathLike):
        raise TypeError("image must be an array, not a path; use fdsc.io.read(path).values")
    return np.asanyarray(image)


def has_slices_last(shape: tuple[int, ...], shortest_side: int = _MAX_CHANNELS + 1) -> bool:
    """Tell channels, or a volume in the order that nibabel and MATLAB give, from `(z, y, x)`."""
    if len(shape) < 3:
        return False
    rows, columns, last = shape[-3:]
    if rows == columns and any(rows >= side and last < s * rows for side, s in _MATRICES.items()):
        return True
    return last <= _MAX_CHANNELS and min(rows, columns) >= shortest_side


def check_order(shape: tuple[int, ...]) -> None:
    """Refuse a shape whose slices surely come last, and warn of one whose slices may."""
    said = f"image has shape {shape}, so its"
    if len(shape) == 4 and shape[0] == shape[1] >= _SHORTEST_MATRIX and shape[2] != shape[3]:
        raise ValueError(
            f"{said} order seems to be nibabel's (x, y, z, t); give "
            "(t, z, y, x), as image.T does, or state axis=1"
        )
    advice = "give axis=-1, or axis=-3 if it is (z, y, x)"
    if has_slices_last(shape, _SHORTEST_MATRIX):
        raise ValueError(f"{said} slices or channels seem to come last; {advice}")
    if len(shape) >= 3 and shape[-1] != shape[-2] == shape[-3] >= _SHORTEST_MATRIX:
        warnings.warn(f"{said} slices may come last; {advice}", stacklevel=_first_caller_outside())


def _first_caller_outside() -> int:
    """The stack level of the user's own line."""
    frames = traceback.walk_stack(sys._getframe(1))
    ours = (frame.f_globals.get("__name__", "").startswith("fdsc.") for frame, _ in frames)
    return 1 + len(list(itertools.takewhile(bool, ours)))


def exceeds_limits(shape: Sequence[int]) -> bool:
    """Whether the slices of `(..., y, x)` are larger than the core takes."""
    plane = shape[-2:]
    return max(plane, default=0) > _core.max_side or math.prod(plane) > _core.max_slice_pixels


def check_shape(name: str, shape: tuple[int, ...]) -> None:
    if exceeds_limits(shape):
        limits = f"{_core.max_side} pixels a side and {_core.max_slice_pixels} a slice"
        raise ValueError(f"{name} has shape {shape}; the limit is {limits}")


def is_masked(image: object) -> bool:
    """Spares plain arrays the import of `numpy.ma`."""
    return type(image) is not np.ndarray and np.ma.isMaskedArray(image)


def result_dtype(dtype: DTypeLike) -> type[np.floating[Any]]:
    """float64 stays float64; the rest gives float32."""
    return np.float64 if np.dtype(dtype).type is np.float64 else np.float32


def number(name: str, value: object) -> float:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, Real) or isinstance(value, bool):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    return float(value)


def optional_number(name: str, value: object) -> float | None:
    return None if value is None else number(name, value)


def optional_flag(name: str, value: object) -> bool | None:
    if not isinstance(value, bool | np.bool_ | None):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return None if value is None else bool(value)


def integer(name: str, value: object, lowest: int = 1, highest: int = 2**31 - 1) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    if not lowest <= int(value) <= highest:
        raise ValueError(f"{name} must be from {lowest} to {highest}, not {value}")
    return int(value)


def thread_count(threads: int | None) -> int:
    """0 leaves it to the core."""
    return 0 if threads is None else integer("threads", threads, highest=1024)


def callback(progress: Progress | None) -> Progress | None:
    if progress is not None and not callable(progress):
        raise TypeError(f"progress must be callable, not {type(progress).__name__}")
    return progress


def stack_spacing(spacing: Sequence[float] | None) -> tuple[float, float]:
    """The distance between slices and between pixels; 0 where it is not known.

    A spacing is `(y, x)` or `(z, y, x)`, whatever the image, so one slice takes its scan's.
    """
    if spacing is None:
        return 0.0, 0.0
    if np.shape(spacing) not in ((2,), (3,)):
        raise ValueError(f"spacing must be (y, x) or (z, y, x), not {spacing!r}")
    sizes = [number("spacing", size) for size in spacing]
    if not all(0 < size < np.inf for size in sizes):
        raise ValueError(f"spacing must be finite and above 0, not {spacing!r}")
    return sizes[0] if len(sizes) == 3 else 0.0, max(sizes[-2:])

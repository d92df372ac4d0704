"""What the measures share: slices of a stack, padding, and where the object is."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fdsc import _core
from fdsc._arguments import is_masked, number

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]

LOWEST_BACKGROUND = -1500.0  # HU; no matter is this far below air
DRAWN_NOISE = 1 / 250  # of its range; what may be misread as noise in a drawn phantom
DRAWN_ROUNDING = 1e-5  # of its range; what is left of a blurred edge a few pixels away
CIRCLE_TOLERANCE = 0.03  # of its radius; how far a field of view may be from the inscribed circle
PIXELS_AT_ONCE = 2**23  # over all threads; trades memory for speed
BLOCK_SIDE = 7  # pixels whose mean is quiet enough to tell air from tissue


class Slices(Protocol):
    """A volume, or a series that reads each slice when it is asked for."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Any: ...


def as_slices(images: Slices) -> Slices:
    """Make a stack of a single slice, without reading the whole of a lazy series."""
    if isinstance(images, str | os.PathLike):
        raise TypeError("an image must be an array or a scan, not a path; use fdsc.io.read(path)")
    if len(images) == 0 or np.size(first := images[0]) == 0:
        raise ValueError("the image is empty")
    if np.ndim(first) not in (1, 2):
        raise ValueError(f"expected (y, x) or (z, y, x), got {np.ndim(first) + 1} dimensions")
    return [images] if np.ndim(first) == 1 else images


def matching(*images: Slices) -> list[Slices]:
    """Each image as a stack, after checking that all have one shape."""
    stacks = [as_slices(image) for image in images]
    shapes = [(len(stack), *np.shape(stack[0])) for stack in stacks]
    if len(set(shapes)) > 1:
        raise ValueError(f"the images differ in shape: {' and '.join(map(str, shapes))}")
    return stacks


def each_slice[Result](work: Callable[..., Result], *stacks: Slices) -> Iterator[Result]:
    """Yield ``work(z, *slices)`` in order. Only the calling thread reads; several others work."""
    count = len(stacks[0])
    threads = max(1, min(_core.default_threads(), PIXELS_AT_ONCE // np.size(stacks[0][0])))
    with ThreadPoolExecutor(threads) as pool:
        for first in range(0, count, threads):
            batch = range(first, min(first + threads, count))
            copies = ([np.array(stack[z], subok=True) for z in batch] for stack in stacks)
            yield from pool.map(work, batch, *copies)


def spread(count: int, at_most: int) -> list[int]:
    """Indices spread evenly through a stack."""
    taken = min(count, at_most)
    return [(2 * i + 1) * count // (2 * taken) for i in range(taken)]


def positive(name: str, value: float) -> float:
    """Return the value, or raise ValueError unless it is positive and finite."""
    if not 0 < number(name, value) < math.inf:
        raise ValueError(f"{name} must be a positive number, got {value}")
    return float(value)


def as_floats(image: ArrayLike) -> Floats:
    """A float copy, with NaN for masked values."""
    values = np.asanyarray(image).astype(np.float64, casting="same_kind")
    return np.asarray(np.ma.filled(values, np.nan) if is_masked(values) else values)


def without_padding(image: ArrayLike) -> Floats:
    """A float copy of a slice, with NaN where `denoise` finds padding.

    A drawn phantom has no noise, so its background is a constant too. That stays a part of it.
    """
    values = as_floats(image)
    data = np.empty(values.shape, bool)
    _core.find_data(values, data.view(np.uint8))
    if not data.all():
        others = values[data]
        highest = others.max() + np.ptp(others) if others.size else np.finfo(np.float32).max
        background = ~data & (values > LOWEST_BACKGROUND) & (values <= highest)
        if background.any() and _is_drawn(values, data):
            data |= background
        values[~data] = np.nan
    return values


def _is_drawn(values: Floats, data: NDArray[np.bool_]) -> bool:
    sigma = _core.noise_sigma(values, None, None, 1)
    if sigma == 0 or _fills_circle(data):
        return sigma == 0
    # A little noise may be read at sharp edges, but then most of the rest is exactly flat.
    inside = values[data]
    is_flat = np.median(np.abs(np.diff(inside))) <= DRAWN_ROUNDING * np.ptp(inside)
    return bool(is_flat or sigma < DRAWN_NOISE * np.ptp(inside))


def _fills_circle(data: NDArray[np.bool_]) -> bool:
    """Whether the data end at the inscribed circle, as a scan's field of view does."""
    y, x = (((np.arange(side) + 0.5) * 2 / side - 1) ** 2 for side in data.shape)
    inner, edge, outer = (x > (1 + n * CIRCLE_TOLERANCE) ** 2 - y[:, None] for n in (-2, -1, 1))
    rim = data[inner & ~edge]
    return bool(not data[outer].any() and 2 * rim.sum() > rim.size)


def widened(image: Floats, **options: Any) -> Floats:
    """With a few more columns: SciPy filters four times slower where a row is 2ⁿ values long."""
    return np.asarray(np.pad(image, [(0, 0), (0, (8 - image.shape[1]) % 16)], **options))


def resized(image: Singles, shape: tuple[int, ...]) -> Singles:
    """With the same extent and other pixels: means if they are larger, else interpolated."""
    from PIL import Image  # many times faster at this than SciPy, but not loaded on first use

    method = Image.Resampling.BOX if math.prod(shape) < image.size else Image.Resampling.BILINEAR
    return np.asarray(Image.fromarray(image).resize((shape[1], shape[0]), method))


def density(image: Floats) -> Floats:
    """Attenuation relative to water, of an image in HU or in any units in which air is zero."""
    data = np.isfinite(image)
    if not data.any():
        return np.zeros_like(image)
    sums, counts = _block_sums(np.where(data, image, 0)), _block_sums(data)
    levels = sums[counts > 0] / counts[counts > 0]
    air = np.percentile(levels, 1)
    tissue = np.median(levels[levels >= min(levels.mean(), levels.max())])
    if air <= -tissue / 4:
        return np.where(data, 1 + image / 1000, 0).clip(0)
    if air <= tissue / 5:
        return np.where(data, image / tissue, 0).clip(0)
    return data.astype(np.float64)  # no air in view, so the units are unknown


def _block_sums(image: NDArray[Any]) -> Floats:
    for axis in (1, 0):
        starts = range(0, max(1, image.shape[axis] - BLOCK_SIDE + 1), BLOCK_SIDE)
        image = np.add.reduceat(image, starts, axis, dtype=np.float64)
    return image


def object_mask(image: Floats) -> NDArray[np.bool_]:
    """Where the slice is at least half as dense as water, or all its data if that is nowhere."""
    dense = density(image) > 0.5
    return dense if dense.any() else np.isfinite(image)


def radii(shape: tuple[int, ...], centre: tuple[float, float]) -> Floats:
    """Each pixel's distance from a point."""
    y, x = np.indices(shape, dtype=np.float64, sparse=True)
    return np.asarray(np.hypot(y - centre[0], x - centre[1]))


def middle(image: ArrayLike, largest_side: int) -> NDArray[Any]:
    """The middle of a slice that is too large to show, since shrinking it would hide the noise."""
    top, left = (max(0, (side - largest_side) // 2) for side in np.shape(image))
    return np.asanyarray(image)[top : top + largest_side, left : left + largest_side]

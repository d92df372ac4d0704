"""Denoising a series that need not fit in memory, through a rolling window of slices."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fdsc import _arguments as arguments
from fdsc import _core
from fdsc._arguments import Array, Progress
from fdsc._engine import Engine
from fdsc._series import Series, with_checked_maps

# The core gets about this many pixels for each thread at a time.
PIXELS_A_THREAD = 2**20


def denoise_in_turn(engine: Engine, series: Series, progress: Progress | None) -> Iterator[Array]:
    """`series.image` is a sequence of slices."""
    slices, dimensions = series.image, 3 if engine.joint else 2
    if not hasattr(slices, "__getitem__"):
        raise TypeError(f"slices must be a sequence, not {type(slices).__name__}")
    count = len(slices)
    if count == 0:
        return
    held, held_from, done = [_own_copy(slices[0])], 0, 0
    shape = (count, *_stacked(held, dimensions).shape[1:])
    series = with_checked_maps(series, shape)
    maps = series.mask, series.noise_level
    report = arguments.callback(progress)

    def read(sample: list[int]) -> tuple[Array, Array | None]:
        planes = [_own_copy(slices[i]) if i else held[0] for i in sample]
        return _stacked(planes, dimensions), _rows(maps[0], sample)

    engine, reach = engine.fitted_to(shape, read), engine.reach(series.spacing)
    threads = engine.threads or _core.default_threads()
    step = max(1, threads * PIXELS_A_THREAD // max(1, np.size(held[0])))
    while done < count:
        end = min(done + step, count)
        unread = range(held_from + len(held), min(end + reach, count))
        held += [_own_copy(slices[i]) for i in unread]
        window = _stacked(held, dimensions)
        held = list(window)  # so that the slices are held only once
        mask, level = (_rows(values, slice(held_from, held_from + len(held))) for values in maps)
        yield from engine.part(
            Series(window, mask, level, series.spacing), slice(done - held_from, end - held_from)
        )
        if report:
            report(end / count)
        done, keep_from = end, max(end - reach, 0)
        held, held_from = held[keep_from - held_from :], keep_from


def _rows(values: Any, wanted: slice | list[int]) -> Any:
    """Some slices of a map; a number or None serves them all."""
    return values[wanted] if np.ndim(values) else values


def _own_copy(plane: ArrayLike) -> Array:
    """A lazy sequence may reuse its buffer. Masked values become NaN."""
    return arguments.slices("slices", plane) if arguments.is_masked(plane) else np.array(plane)


def _stacked(slices: list[Array], dimensions: int) -> Array:
    shapes = {np.shape(plane) for plane in slices}
    if len(shapes) > 1 or len(min(shapes)) != dimensions:
        raise ValueError(f"slices must be {dimensions}-D and of one shape, not {sorted(shapes)}")
    return np.stack(slices) if len(slices) > 1 else slices[0][np.newaxis]

"""A layer's pixels on their way through the denoiser, a few slices at a time."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray

import fdsc

Array = NDArray[Any]
Progress = Callable[[float], None]

_BLOCK_PIXELS = 2**23  # read at once; more spares a chunked store from being decoded again
_FEWEST_SLICES = 16  # in a block, so that most of it is more than a neighbour


class Volume:
    """An array of any kind that napari shows, for one thread.

    `axis` runs across the slices and counts from the end. `spacing` is `(z, y, x)`.
    """

    def __init__(self, data: Any, axis: int, spacing: tuple[float, ...] | None) -> None:
        self._data, self._axis, self.spacing = data, axis, spacing
        self._shape: tuple[int, ...] = tuple(data.shape)
        self.depth = self._shape[axis] if len(self._shape) > 2 else 1
        self.plane = tuple(np.delete((1, *self._shape)[-3:], axis).tolist())
        self._held: dict[tuple[tuple[int, ...], int], Array] = {}

    def one_slice(
        self, denoiser: fdsc.Denoiser, index: tuple[int, ...], progress: Progress
    ) -> tuple[Array, Array]:
        """The slice at `index` before and after, with the array's own axes."""
        z = index[self._axis] if len(index) > 2 else 0
        before, after = self._denoise(denoiser, index[:-3], range(z, z + 1), progress)
        shape = [*(1,) * len(index[:-3]), *np.moveaxis(after, 0, self._axis).shape][-len(index) :]
        return before.reshape(shape), after.reshape(shape)

    def whole(
        self, denoiser: fdsc.Denoiser, with_removed: bool, progress: Progress
    ) -> tuple[Array, Array | None]:
        """The result, and what was removed if that is wanted."""
        dtype = np.dtype(np.float64 if self._data.dtype == np.float64 else np.float32)
        needed = (1 + with_removed) * math.prod(self._shape) * dtype.itemsize
        if needed > psutil.virtual_memory().available:
            raise MemoryError(
                f"The result needs {needed / 1e9:,.1f} GB, which is more memory than is free. "
                "The command `fdsc denoise` holds only a few slices at a time."
            )
        result = np.empty(self._shape, dtype)
        removed = np.empty_like(result) if with_removed else None
        volumes = list(np.ndindex(self._shape[:-3]))
        step = max(_FEWEST_SLICES, _BLOCK_PIXELS // math.prod(self.plane))
        done, count = 0, len(volumes) * self.depth
        for volume in volumes:
            for start in range(0, self.depth, step):
                wanted = range(self.depth)[start : start + step]
                report = _part_of(progress, done / count, len(wanted) / count)
                before, after = self._denoise(denoiser, volume, wanted, report)
                self._slices_of(result, volume, wanted)[...] = after
                if removed is not None:
                    self._slices_of(removed, volume, wanted)[...] = before - after
                done += len(wanted)
        return result, removed

    def _denoise(
        self, denoiser: fdsc.Denoiser, volume: tuple[int, ...], wanted: range, progress: Progress
    ) -> tuple[Array, Array]:
        reach = denoiser.reach(self.spacing)
        around = range(self.depth)[max(wanted.start - reach, 0) : wanted.stop + reach]
        window = self._read(volume, around)
        inner = slice(wanted.start - around.start, wanted.stop - around.start)
        return window[inner], denoiser.part(window, inner, spacing=self.spacing, progress=progress)

    def _read(self, volume: tuple[int, ...], wanted: range) -> Array:
        """Keeps what it last read, since decoding a lazy slice may take longer than denoising."""
        held = self._held
        if missing := [z for z in wanted if (volume, z) not in held]:
            span = range(missing[0], missing[-1] + 1)
            block = self._slices_of(self._data, volume, span)
            if np.ma.isMaskedArray(block):
                block = np.ma.filled(block.astype(np.result_type(block, np.float32)), np.nan)
            held = held | {(volume, z): plane for z, plane in zip(span, block, strict=True)}
        self._held = {(volume, z): held[volume, z] for z in wanted}
        return np.stack(list(self._held.values()))

    def _slices_of(self, data: Any, volume: tuple[int, ...], wanted: range) -> Array:
        """As `(z, y, x)`; a view if `data` is in memory."""
        if len(self._shape) == 2:
            plane: Array = np.asanyarray(data[:, :])
            return plane[np.newaxis]
        key = [slice(None)] * 3
        key[self._axis] = slice(wanted.start, wanted.stop)
        block: Array = np.asanyarray(data[*volume, *key])
        return np.moveaxis(block, self._axis, 0)


def _part_of(progress: Progress, start: float, length: float) -> Progress:
    return lambda share: progress(start + share * length)

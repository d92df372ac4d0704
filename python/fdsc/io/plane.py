"""One slice as a file stores it, and the way between stored and real values."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fdsc.io.errors import NotAScanError

Array = NDArray[Any]


@dataclass(frozen=True)
class Plane:
    """Stored pixels with their meaning: ``value = stored * slope + intercept``."""

    stored: Array
    slope: float = 1.0
    intercept: float = 0.0
    bits: int | None = None  # of an integer type, if not all are used
    padding: tuple[int, int] | None = None  # the declared range of stored values, inclusive
    channels: Array | None = None  # ``(y, x, channel)``, if the grey values are RGB or have alpha

    @property
    def float_type(self) -> np.dtype[Any]:
        """The smallest float type, from float32 up, that holds the stored values."""
        return np.result_type(self.stored.dtype, np.float32)

    def rescaled(self) -> Array:
        """Return real values, padding included."""
        values = self.stored.astype(self.float_type, order="C")
        if self.slope != 1:
            values *= self.slope
        if self.intercept:
            values += self.intercept
        return values

    def values(self) -> Array:
        """Return real values, with NaN for declared padding."""
        values = self.rescaled()
        if self.padding:
            values[within(self.stored, self.padding)] = np.nan
        return values

    def encode(self, values: Array) -> Array:
        """Return `values` as stored pixels: rounded, clamped, and with the source's padding."""
        exact = self.rescaled()
        kept = (values == exact) | ~np.isfinite(values)
        np.subtract(values, self.intercept, out=exact, dtype=exact.dtype)
        if self.slope != 1:
            exact /= self.slope
        if self.padding:
            kept |= within(self.stored, self.padding)
        if self.stored.dtype.kind == "f":
            np.copyto(exact, self.stored, where=kept)
            return exact.astype(self.stored.dtype, copy=False)
        result = np.empty(exact.shape, self.stored.dtype)
        with np.errstate(invalid="ignore"):  # NaN is cast, then replaced
            np.rint(exact.clip(*self._limits(), out=exact), out=result, casting="unsafe")
        np.copyto(result, self.stored, where=kept)
        for padding in filter(None, dict.fromkeys([self.padding, self._undeclared_padding(kept)])):
            self._step_out_of(padding, result, exact)
        return result

    def with_channels(self, grey: Array) -> Array:
        """Return new stored values in this plane's channels, with its own alpha."""
        if self.channels is None:
            return grey
        pixels = self.channels.copy()
        pixels[..., : 1 if pixels.shape[2] < 3 else 3] = grey[..., None]
        return pixels

    def _limits(self) -> tuple[int, int]:
        signed = self.stored.dtype.kind == "i"
        magnitude = (self.bits or 8 * self.stored.itemsize) - signed
        last_step = 2 ** max(0, magnitude - 53)  # float64 skips integers beyond 2^53
        return -(2**magnitude) * signed, 2**magnitude - last_step

    def _undeclared_padding(self, kept: Array) -> tuple[int, int] | None:
        """Return the value of a constant corner that came back untouched."""
        for rows in (slice(2), slice(-2, None)):
            for columns in (slice(2), slice(-2, None)):
                corner = self.stored[rows, columns]
                if kept[rows, columns].all() and corner.min() == corner.max():
                    return int(corner[0, 0]), int(corner[0, 0])
        return None

    def _step_out_of(self, padding: tuple[int, int], result: Array, exact: Array) -> None:
        """Move real pixels that were rounded into `padding` to the nearest value outside it."""
        strays = within(result, padding) & ~within(self.stored, padding)
        if strays.any():
            (low, high), (lowest, highest) = padding, self._limits()
            upward = ((exact[strays] >= (low + high) / 2) | (low <= lowest)) & (high < highest)
            result[strays] = np.where(upward, high + 1, low - 1)


def within(stored: Array, bounds: tuple[int, int]) -> Array:
    """Return where `stored` lies in an inclusive range."""
    low, high = bounds
    inside: Array = stored == low if low == high else (stored >= low) & (stored <= high)
    return inside


def check_dtype(path: Path, dtype: np.dtype[Any]) -> None:
    """Refuse pixels that are not single real numbers."""
    if dtype.kind not in "iuf":
        kind = "colour or record" if dtype.names else dtype.name
        raise NotAScanError(path, f"holds {kind} pixels, not grey values")

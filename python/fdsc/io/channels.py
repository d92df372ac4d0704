"""Grey pictures that were saved as RGB, or with an alpha channel."""

from pathlib import Path

import numpy as np

from fdsc.io.errors import NotAScanError
from fdsc.io.plane import Array

COLOUR = "a colour picture; fdsc needs grey values"
VECTORS = "holds colour or vector pixels, not grey values"
JPEG_TINT = 3  # grey levels by which JPEG's colour transform may part equal channels


def grey(path: Path, pixels: Array, tolerance: int = 0) -> Array:
    """Return the grey values of ``(y, x)`` or ``(y, x, channel)`` pixels, refusing true colour."""
    if pixels.ndim == 2:
        return pixels
    if pixels.shape[2] < 3:
        return pixels[..., 0]
    if (np.ptp(pixels[..., :3], axis=2) > tolerance).any():
        raise NotAScanError(path, COLOUR)
    return pixels[..., 1]


def with_grey(pixels: Array, values: Array) -> Array:
    """Return `pixels` with new grey values, and their own alpha."""
    if pixels.ndim == 2:
        return values
    result = pixels.copy()
    result[..., : 1 if pixels.shape[2] < 3 else 3] = values[..., None]
    return result

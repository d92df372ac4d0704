"""Grey pictures that were saved as RGB, or with an alpha channel."""

from pathlib import Path

import numpy as np

from fdsc.io.errors import NotAScanError
from fdsc.io.plane import Array, Plane

COLOUR = "a colour picture; fdsc needs grey values"
VECTORS = "holds colour or vector pixels, not grey values"
JPEG_TINT = 3  # grey levels by which JPEG's colour transform may part equal channels


def grey_plane(path: Path, pixels: Array, tolerance: int = 0) -> Plane:
    """Take the grey values of ``(y, x)`` or ``(y, x, channel)`` pixels, refusing true colour."""
    if pixels.ndim == 2:
        return Plane(pixels)
    if pixels.shape[2] < 3:
        return Plane(pixels[..., 0], channels=pixels)
    red, green, blue = (pixels[..., channel] for channel in range(3))
    spread = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    if (spread > tolerance).any():
        raise NotAScanError(path, COLOUR)
    return Plane(green, channels=pixels)

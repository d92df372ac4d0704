"""From an image to overlapping patches, and back."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from scans import Volume


def patches_of(images: Volume, size: int) -> Volume:
    """Every patch that lies inside an image or a stack, one to a row."""
    return sliding_window_view(images, (size, size), axis=(-2, -1)).reshape(-1, size * size)


def average(patches: Volume, image: Volume, eta: float = 0.0) -> Volume:
    """Equation 13 of the paper."""
    size = math.isqrt(patches.shape[1])
    height, width = (side - size + 1 for side in image.shape)
    total, count = eta * image.astype(np.float32), np.full(image.shape, eta, np.float32)
    for (y, x), plane in zip(np.ndindex(size, size), patches.T, strict=True):
        total[y : y + height, x : x + width] += plane.reshape(height, width)
        count[y : y + height, x : x + width] += 1
    return total / count

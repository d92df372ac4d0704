"""Round lesions to add to an image."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from scans import Volume


def ball(
    shape: tuple[int, ...], centre: tuple[float, ...], diameter: float, spacing: tuple[float, ...]
) -> Volume:
    """The share of each voxel that a disc or a sphere fills, to first order."""
    axes = np.indices(shape, np.float32, sparse=True)
    offsets = [(axis - at) * step for axis, at, step in zip(axes, centre, spacing, strict=True)]
    distance = np.sqrt(sum(offset**2 for offset in offsets))
    return np.clip(0.5 + (diameter / 2 - distance) / spacing[-1], 0, 1).astype(np.float32)


def sites(allowed: NDArray[np.bool_], margin: float, gap: float) -> list[tuple[int, int]]:
    """Pixels `margin` inside a mask and `gap` from each other, in a fixed random order."""
    free = ndimage.distance_transform_edt(np.pad(allowed, 1))[1:-1, 1:-1] > margin
    found: list[tuple[int, int]] = []
    for y, x in np.argwhere(free):
        if free[y, x]:
            found.append((int(y), int(x)))
            free &= ball(free.shape, (y, x), 2 * gap, (1, 1)) == 0
    return [found[i] for i in np.random.default_rng(0).permutation(len(found))]


def lung_mask(image: Volume) -> NDArray[np.bool_]:
    """The air-like regions of a slice that the body encloses, less the larger vessels."""
    body = ndimage.gaussian_filter(image, 1) > -500
    return ndimage.binary_fill_holes(body) & ~body

"""Windows: the range of values that is displayed or scored."""

import math

import numpy as np
from numpy.typing import ArrayLike

Window = tuple[float, float]

SOFT_TISSUE: Window = (-160.0, 240.0)
NAMED_WINDOWS: dict[str, Window] = {
    "Soft tissue": SOFT_TISSUE,
    "Lung": (-1350.0, 150.0),
    "Brain": (0.0, 80.0),
    "Bone": (-450.0, 1050.0),
}


def checked_window(window: Window) -> Window:
    """Return the window as two floats, or raise ValueError if it is empty."""
    low, high = map(float, window)
    if not -math.inf < low < high < math.inf:
        raise ValueError(f"a window must run from low to high, got {low:g} to {high:g}")
    return low, high


def automatic_window(image: ArrayLike) -> Window:
    """The soft-tissue window for an image with air and tissue in HU, else most of its range."""
    values = np.asarray(image)
    values = values[np.isfinite(values)]
    if values.size == 0:
        return 0.0, 1.0
    low, high = map(float, np.percentile(values, [0.5, 99.5]))
    if low < -700 and np.mean((values > SOFT_TISSUE[0]) & (values < SOFT_TISSUE[1])) > 0.02:
        return SOFT_TISSUE
    return (low, high) if low < high else (low - 1, high + 1)


def removed_window(removed: ArrayLike) -> Window:
    """A window about zero that holds nearly all of a difference image."""
    sizes = np.abs(np.asarray(removed))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    limit = float(f"{np.percentile(sizes, 99.5):.2g}") if sizes.size else 1.0
    return -limit, limit

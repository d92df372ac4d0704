"""What a person should look at in a result."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from fdsc.io.plane import Array

# A pixel of the result that stands out by this many σ of the noise is structure, and not grain.
EDGE_CONTRAST = 1.5
EDGE_REACH = 2  # pixels to those that it stands out from
FEWEST_EDGE_PIXELS = 200
MOST_EDGE_LOSS = 0.8  # σ; ordinary scans lose up to 0.55, and a blur of one pixel 1.4 or more
MOST_NOISE_LEFT = 0.8  # of the noise before, at full strength
TARGET_TOLERANCE = 0.25


def flags(
    pairs: Iterable[tuple[Array, Array]], before: float, after: float, options: dict[str, Any]
) -> Iterator[str]:
    """Judge some slices with their results, and the noise of each."""
    if edge_loss(pairs, before) > MOST_EDGE_LOSS * before:
        yield "structure in what was removed"
    if target := options.get("target_noise"):
        if abs(after / target - 1) > TARGET_TOLERANCE:
            yield "the noise is far from the target"
    elif options["strength"] >= 1 and after > MOST_NOISE_LEFT * before:
        yield "little noise was removed"


def edge_loss(pairs: Iterable[tuple[Array, Array]], sigma: float) -> float:
    """Return the mean contrast that the result's edges have lost, in the image's units.

    Blurring takes from the bright side of an edge and gives to the dark one. Noise has either sign.
    """
    taken = []
    for before, after in pairs:
        r = EDGE_REACH
        inner = after[r:-r, r:-r]
        around = after[: -2 * r, r:-r] + after[2 * r :, r:-r]
        around += after[r:-r, : -2 * r] + after[r:-r, 2 * r :]
        contrast = inner - around / 4
        edges = np.abs(contrast) > EDGE_CONTRAST * sigma
        taken.append((before[r:-r, r:-r][edges] - inner[edges]) * np.sign(contrast[edges]))
    values = np.concatenate(taken, dtype=np.float64)
    values = values[np.isfinite(values) & (values != 0)]  # padding comes back as it is
    if len(values) < FEWEST_EDGE_PIXELS:
        return 0.0
    return float(values.mean())

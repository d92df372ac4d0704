"""The few slices on which a scan's noise is measured, before and after."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

import fdsc
from fdsc.io.plane import Array
from fdsc.io.scan import Scan, Stack
from fdsc.workflows.recipe import Settings

COMPARED_SLICES, COMPARED_SIDE = 3, 512  # trade time for a surer look at what was removed
MOST_SLICES = 8  # that `noise_sigma` measures at a time


class _Watched(Sequence[Array]):
    """A stack that notes which of its slices are read."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self.read: list[int] = []

    def __len__(self) -> int:
        return len(self._stack)

    def __getitem__(self, index: Any) -> Any:
        self.read.append(self._stack.start + index)
        return self._stack[index]


class Sample:
    """The slices that `fdsc.noise_sigma` reads, in the longest volume that has noise to remove.

    Attributes
    ----------
    before : float
        Their noise.
    unchanged : str
        Why the scan is to be left as it is; else empty.
    """

    def __init__(self, scan: Scan, settings: Settings) -> None:
        options = settings.options
        self._scan, self._results = scan, dict[int, Array]()
        self._measure = partial(
            fdsc.noise_sigma, water=options.get("water"), threads=settings.threads
        )
        noise = options.get("noise")
        known = noise if isinstance(noise, float) else options.get("noise_level")
        target, self.before = options.get("target_noise", 0.0), -1.0
        for stack in sorted(scan.stacks, key=len, reverse=True):
            sigma = self._measure(watched := _Watched(stack))
            if sigma > self.before:
                # The first read is for the shape, and the last few found the noise.
                self.before, self._indices = sigma, sorted({*watched.read[1:][-MOST_SLICES:]})
            if sigma > target:
                break
        level = self.before if known is None else known
        reasons = {
            "the strength is 0": options.get("strength") == 0,
            "it has no noise to remove": level == 0,
            "its noise is not above the target": level <= target,
        }
        self.unchanged = next((reason for reason, holds in reasons.items() if holds), "")

    def offer(self, index: int, result: Array) -> None:
        """Keep a denoised slice if it is one of the sample."""
        if index in self._indices:
            # A copy lets go of the rest of a batch. A very large slice is a batch by itself.
            has_company = isinstance(result.base, np.ndarray) and result.base.size > result.size
            self._results[index] = result.copy() if has_company else result

    def after(self) -> float:
        """Return the noise of their results."""
        return self._measure(list(self._results.values()))

    def pairs(self) -> list[tuple[Array, Array]]:
        """Return the middle of a few of them, before and after."""
        parts = np.array_split(self._indices, min(COMPARED_SLICES, len(self._indices)))
        indices = [int(part[len(part) // 2]) for part in parts]
        starts = (max(0, side - COMPARED_SIDE) // 2 for side in self._results[indices[0]].shape)
        middle = tuple(slice(start, start + COMPARED_SIDE) for start in starts)
        return [(self._scan[i][middle].copy(), self._results[i][middle]) for i in indices]

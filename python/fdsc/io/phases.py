"""The volumes of a time or energy series, read side by side."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fdsc.io.errors import FileError
from fdsc.io.geometry import Spacing
from fdsc.io.plane import Array
from fdsc.io.scan import Stack

SAME_DEPTH = 0.01  # mm


class Phases(Sequence[Array]):
    """Several volumes of one place, such as contrast phases or energies, read side by side.

    ``phases[z]`` is a ``(t, y, x)`` array that holds slice ``z`` of every volume. That is what
    `fdsc.Denoiser.stream` takes for joint denoising, so the volumes need not fit in memory.

    Parameters
    ----------
    stacks : sequence of Stack
        These are the volumes, such as ``scan.stacks``. They may come from different scans.

    Raises
    ------
    FileError
        If there is only one volume, or if the volumes differ in size or in place.

    Examples
    --------
    >>> import numpy as np
    >>> import fdsc
    >>> np.save("times.npy", np.random.default_rng(0).normal(40, 20, (3, 2, 48, 48)))
    >>> scan = fdsc.io.read("times.npy")
    >>> phases = fdsc.io.Phases(scan.stacks)
    >>> len(phases), phases[0].shape
    (2, (3, 48, 48))
    >>> results = fdsc.Denoiser(joint=True).stream(phases, spacing=phases.spacing)
    >>> fdsc.io.write("times-clean.npy", phases.in_turn(results), like=scan)
    """

    def __init__(self, stacks: Sequence[Stack]) -> None:
        self._stacks = first, *others = stacks
        if not others:
            cause = "holds one volume; joint denoising needs several times or energies"
            raise FileError(first.scan.path, cause)
        for number, stack in enumerate(others, start=2):
            if difference := _difference(stack, first):
                cause = f"volume {number} of {len(stacks)} {difference}"
                raise FileError(stack.scan.path, f"{cause}, so they cannot be denoised jointly")

    @property
    def spacing(self) -> Spacing:
        """The volumes share this voxel size, which is given as for `Scan.spacing`."""
        return self._stacks[0].spacing

    def __len__(self) -> int:
        return len(self._stacks[0])

    def __getitem__(self, index: Any) -> Any:
        return np.stack([stack[index] for stack in self._stacks])

    @staticmethod
    def in_turn(results: Iterable[Array], folder: Path | None = None) -> Iterator[Array]:
        """Put the results of joint denoising into the order that `write` takes.

        Parameters
        ----------
        results : iterable of ndarray
            Each is a ``(t, y, x)`` array for one position.
        folder : Path, optional
            All volumes but the first wait in a nameless file in this folder. The default is the
            system's temporary folder.

        Yields
        ------
        ndarray
            The 2-D slices come volume after volume.
        """
        with tempfile.TemporaryFile(dir=folder) as waiting:
            starts: list[list[int]] = []
            for first, *others in results:
                starts.append([])
                for plane in others:
                    starts[-1].append(waiting.tell())
                    np.save(waiting, plane)
                yield first
            for volume in zip(*starts, strict=True):
                for start in volume:
                    waiting.seek(start)
                    yield np.load(waiting)


def _difference(stack: Stack, first: Stack) -> str:
    ours, theirs = stack.grid, first.grid
    if ours.shape != theirs.shape:
        size, wanted = (" x ".join(map(str, grid.shape)) for grid in (ours, theirs))
        return f"is {size}, but the first is {wanted}"
    if ours.coincides_with(theirs) and np.allclose(ours.depths, theirs.depths, 0, SAME_DEPTH):
        return ""
    return "lies in another place than the first"

"""What every format offers: lazy slices, their geometry, and a way to write them back."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from fdsc.io.errors import FileError
from fdsc.io.plane import Array, Plane

Spacing = tuple[float, ...] | None


@dataclass(frozen=True)
class Derivation:
    """How a result was made, for the formats that record it."""

    description: str
    label: str = "denoised"


@dataclass(frozen=True, eq=False)
class Grid:
    """Where the slices of one stack lie."""

    shape: tuple[int, int, int]
    spacing: Spacing = None  # mm; (z, y, x) for a regular stack, else (y, x)
    affine: Array | None = None  # from an index (x, y, z, 1) to DICOM's patient axes, in mm
    uneven: bool = False  # the slices have positions that no affine describes


@dataclass(frozen=True)
class Stack:
    """A lazy sequence of the 2-D slices of one volume, in spatial order."""

    scan: "Scan"
    start: int
    grid: Grid

    @property
    def spacing(self) -> Spacing:
        """Voxel size in mm: ``(z, y, x)`` if the stack is regular, else ``(y, x)`` or None."""
        return self.grid.spacing

    def __len__(self) -> int:
        return self.grid.shape[0]

    def __getitem__(self, index: int) -> Array:
        return self.scan[self.start + range(len(self))[index]]

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))


class Scan(ABC):
    """An image, a volume or a series on disk, whose pixels are read on demand.

    ``len(scan)``, ``scan[i]`` and iteration give the 2-D slices of all its stacks in turn, as
    floats in real units (HU for DICOM), with NaN for declared padding.

    Attributes
    ----------
    path : Path
        Its file, or the folder of its files.
    files : list of Path
        Every file that it is read from.
    format : str
        The format's name.
    """

    format: str
    name = ""  # for a folder of its own, where it is one file a slice and shares a folder
    error: FileError | None = None  # why it cannot be read, where its headers tell

    def __init__(self, path: Path, files: list[Path], grids: list[Grid]) -> None:
        self.path, self.files, self.grids = path, files, grids

    @abstractmethod
    def plane(self, index: int) -> Plane:
        """Read one slice as it is stored."""

    @abstractmethod
    def saves_as(self, path: Path) -> bool:
        """Tell whether `path` asks for this scan's own format."""

    @abstractmethod
    def save(self, path: Path, slices: Iterable[Array], derivation: Derivation) -> None:
        """Write `slices` to the new `path`, in this scan's format and with its header."""

    def close(self) -> None:
        """Release cached pixels and open files. Reading again reopens them."""
        vars(self).pop("values", None)

    def title(self) -> str:
        """Return what its header calls it."""
        return ""

    def result_name(self, file: Path) -> str:
        """Return the name that the result of one of its files takes."""
        return file.name

    @property
    def is_folder(self) -> bool:
        """Whether it is written back as a folder of files."""
        return self.path != self.files[0]

    @property
    def stacks(self) -> list[Stack]:
        """Its volumes: one, unless it has several phases or orientations."""
        starts = itertools.accumulate((grid.shape[0] for grid in self.grids), initial=0)
        return [Stack(self, start, grid) for start, grid in zip(starts, self.grids, strict=False)]

    @property
    def shape(self) -> tuple[int, ...]:
        """``(y, x)``, ``(z, y, x)`` or ``(stack, z, y, x)``; the acquired plane comes last."""
        shape = self.grids[0].shape
        if any(grid.shape != shape for grid in self.grids):
            raise FileError(self.path, "its stacks differ in size, so they do not form one array")
        if len(self.grids) > 1:
            return (len(self.grids), *shape)
        return shape if shape[0] > 1 else shape[1:]

    @property
    def spacing(self) -> Spacing:
        """Voxel size in mm: ``(z, y, x)`` for a regular stack, else ``(y, x)``; None if unknown."""
        return self.grids[0].spacing

    @cached_property
    def values(self) -> Array:
        """All pixels, as an array of `shape`."""
        shape, first = self.shape, self[0]
        return np.fromiter(self, np.dtype((first.dtype, first.shape)), len(self)).reshape(shape)

    @property
    def padding(self) -> Array:
        """True where `values` is declared padding, or not finite."""
        finite: Array = np.isfinite(self.values)
        return ~finite

    @cached_property
    def _length(self) -> int:
        return sum(grid.shape[0] for grid in self.grids)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> Array:
        return self.plane(range(len(self))[index]).values()

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def encoded(self, slices: Iterable[Array]) -> Iterator[Array]:
        """Turn a result's slices into stored pixels like this scan's."""
        return (self.plane(index).encode(values) for index, values in enumerate(slices))


def valid_spacing(sizes: Iterable[float]) -> Spacing:
    """Keep as much of ``(z, y, x)`` or ``(y, x)`` as is positive and finite."""
    spacing = tuple(map(float, sizes))
    usable = (s for s in (spacing, spacing[-2:]) if len(s) > 1 and all(0 < v < np.inf for v in s))
    return next(usable, None)

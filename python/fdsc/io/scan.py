"""What every format offers: lazy slices, their geometry, and a way to write them back."""

import itertools
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fdsc.io.errors import FileError, reading
from fdsc.io.geometry import LONGEST, SHORTEST, Grid, Spacing
from fdsc.io.marks import Derivation, Mark, digest_of
from fdsc.io.plane import Array, Plane

LABEL_MAP = "a label map"


@dataclass(frozen=True)
class Reconstruction:
    """How a scan's slices were made, as far as its header says."""

    description: str = ""
    kernel: str = ""
    thickness: float | None = None  # mm
    made_by: str = ""  # the method and options, if the command denoised it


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

    @property
    def runs(self) -> list["Stack"]:
        """Its parts in which neighbours are evenly spaced; a regular stack is its only one."""
        return _stacks(self.scan, self.start, list(self.grid.runs()))

    def __len__(self) -> int:
        return self.grid.shape[0]

    def __getitem__(self, index: int) -> Array:
        return self.scan[self.start + range(len(self))[index]]

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))


def _stacks(scan: "Scan", start: int, grids: list[Grid]) -> list[Stack]:
    starts = itertools.accumulate((grid.shape[0] for grid in grids), initial=start)
    return [Stack(scan, first, grid) for first, grid in zip(starts, grids, strict=False)]


class Scan(ABC):
    """An image, a volume or a series on disk, whose pixels are read on demand.

    ``len(scan)``, ``scan[i]`` and iteration give the 2-D slices of all its stacks in turn, as
    floats in real units (HU for DICOM), with NaN for declared padding.

    Attributes
    ----------
    format : str
        The format's name.
    mark : Mark or None
        What it says of itself, if fdsc wrote it.
    not_ct : str
        What its header says it holds in place of CT slices, such as "a label map"; else empty.
    gap : str
        Where slices are missing, going by their positions or their files' numbers; else empty.
    """

    format: str
    mark: Mark | None = None
    not_ct = ""
    gap = ""
    encoding = "raw"  # of its pixels, which decides the name of a data file beside a header
    name = ""  # for a folder of its own, where it is one file a slice and shares a folder
    error: FileError | None = None  # why it cannot be read, where its headers tell

    # Not cached_property, whose one lock for all scans a forked child may inherit locked.
    _values: Array | None = None
    _digest = ""

    def __init__(self, path: Path, files: list[Path], grids: list[Grid]) -> None:
        self._path, self._files, self.grids = path, files, grids
        self._length = sum(grid.shape[0] for grid in grids)
        self._home = "" if path.is_absolute() else os.getcwd()  # noqa: PTH109 (asked often)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_values": None}

    @property
    def path(self) -> Path:
        """Its file, or the folder of its files."""
        return self.reach(self._path)

    @property
    def files(self) -> list[Path]:
        """Every file that it is read from."""
        return list(map(self.reach, self._files)) if self._has_moved() else self._files

    def reach(self, file: Path) -> Path:
        """Return a path as it was given, or in full once the working folder has changed."""
        return self._home / file if self._has_moved() else file

    def _has_moved(self) -> bool:
        with suppress(FileNotFoundError):  # the working folder was deleted
            return bool(self._home) and self._home != os.getcwd()  # noqa: PTH109
        return True

    @property
    def digest(self) -> str:
        """What its results' marks know it by: a digest of its files' bytes, which this reads."""
        with reading(self.path, f"{self.format} file"):
            self._digest = self._digest or digest_of(self.files)
        return self._digest

    def mark_for(self, derivation: Derivation) -> Mark:
        """Return the mark of a result."""
        return Mark(derivation.kind, derivation.source or self.digest)

    def set_spacing(self, spacing: Sequence[float]) -> None:
        """Take ``(z, y, x)`` in mm as the voxel size, for denoising and for conversions."""
        if len(spacing) != 3 or not all(SHORTEST < size < LONGEST for size in spacing):
            raise ValueError(f"spacing must be three positive sizes (z, y, x), not {spacing}")
        self.grids = [grid.with_spacing(spacing) for grid in self.grids]

    def volume_grid(self) -> Grid:
        """Return the one geometry that NIfTI, MetaImage and NRRD need, or say why there is none.

        Its `spacing` is None if the scan gives no size at all; the result then has no unit.
        """
        first, instead = self.grids[0], "keep its format, or write .npy for the values alone"
        if any(grid.uneven for grid in self.grids):
            cause = f"the slices are unevenly spaced{self.gap and f' ({self.gap})'}"
            raise FileError(self.path, f"{cause}, which a volume cannot describe; {instead}")
        if not all(grid is first or first.coincides_with(grid) for grid in self.grids):
            cause = "its acquisitions overlap or lie in different places, so they form no volume"
            raise FileError(self.path, f"{cause}; {instead}")
        if first.lacks:
            raise FileError(self.path, f"it gives no {first.lacks}; add --spacing Z Y X, in mm")
        return first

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
        """Release cached pixels and what was unpacked. Reading again brings them back."""
        self._values = None

    def title(self) -> str:
        """Return what its header calls it."""
        return ""

    def reconstruction(self) -> Reconstruction:
        """Read its description, kernel and thickness. Most formats know only a distance."""
        distance = self.grids[0].sizes[0]
        return Reconstruction(thickness=distance if distance > 0 else None)

    def result_name(self, file: Path) -> str:
        """Return the name that the result of one of its files takes."""
        return file.name

    @property
    def is_folder(self) -> bool:
        """Whether it is written back as a folder of files."""
        return self._path != self._files[0]

    @property
    def stacks(self) -> list[Stack]:
        """Its volumes: one, unless it has several phases or orientations."""
        return _stacks(self, 0, self.grids)

    @property
    def shape(self) -> tuple[int, ...]:
        """``(y, x)``, ``(z, y, x)`` or ``(stack, z, y, x)``; the acquired plane comes last."""
        shape = self.grids[0].shape
        if any(grid.shape != shape for grid in self.grids):
            cause = "its acquisitions or orientations differ in size, so they do not form one array"
            raise FileError(self.path, cause)
        if len(self.grids) > 1:
            return (len(self.grids), *shape)
        return shape if shape[0] > 1 else shape[1:]

    @property
    def spacing(self) -> Spacing:
        """Voxel size in mm: ``(z, y, x)`` for a regular stack, else ``(y, x)``; None if unknown."""
        return self.grids[0].spacing

    @property
    def values(self) -> Array:
        """All pixels, as an array of `shape`."""
        if (values := self._values) is None:
            shape, first = self.shape, self[0]
            slices = np.fromiter(self, np.dtype((first.dtype, first.shape)), len(self))
            values = self._values = slices.reshape(shape)
        return values

    @property
    def padding(self) -> Array:
        """True where `values` is declared padding, or not finite."""
        finite: Array = np.isfinite(self.values)
        return ~finite

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> Array:
        return self.plane(range(len(self))[index]).values()

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def encoded(self, slices: Iterable[Array]) -> Iterator[Array]:
        """Turn a result's slices into stored pixels like this scan's."""
        return (self.plane(index).encode(values) for index, values in enumerate(slices))

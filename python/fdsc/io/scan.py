"""What every format offers: lazy slices, their geometry, and a way to write them back."""

import itertools
import math
import operator
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fdsc.io import formats
from fdsc.io.cache import Cache, between_read_and_write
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
    """One volume of a `Scan`, as a sequence of 2-D slices that are read on demand.

    The slices are in spatial order. ``len(stack)``, ``stack[i]`` and iteration work as they do for
    a scan, so a stack can be passed to `fdsc.Denoiser.stream`. Get stacks from `Scan.stacks`.

    Attributes
    ----------
    scan : Scan
        The stack is a part of this scan.
    start : int
        The stack's first slice has this index in the scan.

    Examples
    --------
    >>> import numpy as np
    >>> import fdsc.io
    >>> np.save("two-phases.npy", np.zeros((2, 5, 8, 8), np.int16))
    >>> first, second = fdsc.io.read("two-phases.npy").stacks
    >>> len(second), second.start, second[0].shape
    (5, 5, (8, 8))
    """

    scan: Scan
    start: int
    grid: Grid

    @property
    def spacing(self) -> Spacing:
        """The voxel size in mm is given as for `Scan.spacing`, but for this volume."""
        return self.grid.spacing

    @property
    def runs(self) -> list[Stack]:
        """These are its evenly spaced parts, in order. An evenly spaced stack has only one."""
        return _stacks(self.scan, self.start, list(self.grid.runs()))

    def __len__(self) -> int:
        return self.grid.shape[0]

    def __getitem__(self, index: int) -> Array:
        return self.scan[self.start + _position(index, len(self))]

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))


def _position(index: int, count: int) -> int:
    if isinstance(index, slice | tuple):
        raise TypeError("slices are read one at a time; index scan.values for any other part")
    if not -count <= (index := operator.index(index)) < count:
        raise IndexError(f"there is no slice {index} among {count}")
    return index % count


def _stacks(scan: Scan, start: int, grids: list[Grid]) -> list[Stack]:
    starts = itertools.accumulate((grid.shape[0] for grid in grids), initial=start)
    return [Stack(scan, first, grid) for first, grid in zip(starts, grids, strict=False)]


class Scan(ABC):
    """An image, a volume or a series on disk, whose pixels are read on demand.

    Get one from `read` or `find`. `values` gives all of its pixels as one array. ``len(scan)``,
    ``scan[i]`` and iteration give its 2-D slices one at a time, volume after volume. Both give
    floats in real units (HU for DICOM), with NaN where the file declares padding.

    A scan may be shared by threads, and it is pickled without its pixels.

    Attributes
    ----------
    format : str
        This names the file format, such as "DICOM" or "NIfTI".
    mark : Mark or None
        If fdsc wrote the scan, this says how it was made, and from what.
    not_ct : str
        If the header says that this is no CT, this names what it is, such as "a label map".
    gap : str
        If the positions or the file numbers show that slices are missing, this says where.

    Examples
    --------
    >>> import numpy as np
    >>> import fdsc.io
    >>> np.save("water.npy", np.zeros((3, 8, 8), np.int16))
    >>> scan = fdsc.io.read("water.npy")
    >>> scan.format, scan.shape, len(scan), scan[0].dtype
    ('NumPy', (3, 8, 8), 3, dtype('float32'))
    >>> scan.set_spacing((2.0, 0.7, 0.7))
    >>> scan.spacing
    (2.0, 0.7, 0.7)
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
    _is_plain = False  # reading a slice again costs next to nothing

    def __init__(self, path: Path, files: list[Path], grids: list[Grid]) -> None:
        self._path, self._files, self.grids = path, files, grids
        self._length = sum(grid.shape[0] for grid in grids)
        self._home = "" if path.is_absolute() else os.getcwd()  # noqa: PTH109 (asked often)
        pixels = max((math.prod(grid.shape[1:]) for grid in grids), default=1)
        # A result is written like its source, which should not be decoded again for that.
        self._recent: Cache[Plane] = Cache(between_read_and_write(pixels))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_values": None}

    @property
    def path(self) -> Path:
        """This is the scan's file, or the folder of its files."""
        return self.reach(self._path)

    @property
    def files(self) -> list[Path]:
        """These are all the files that the scan is read from."""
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
        """A result's `Mark` names its source by this digest. Taking it reads all the files once."""
        with reading(self.path, f"{self.format} file"):
            self._digest = self._digest or digest_of(self.files)
        return self._digest

    def mark_for(self, derivation: Derivation) -> Mark:
        """Return the mark of a result."""
        return Mark(derivation.kind, derivation.source or self.digest)

    def set_spacing(self, spacing: Sequence[float]) -> None:
        """Replace the voxel size, for denoising and for conversions to another format.

        A result in the scan's own format still keeps the scan's header.

        Parameters
        ----------
        spacing : sequence of float
            Give the three sizes in mm, in the order ``(z, y, x)``.
        """
        if len(spacing) != 3 or not all(SHORTEST < size < LONGEST for size in spacing):
            raise ValueError(
                f"spacing must be three positive sizes in mm, (z, y, x), not {spacing}"
            )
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

    def plane(self, index: int, *, keep: bool = True) -> Plane:
        """Return one slice as it is stored. With `keep`, it stays at hand for a while."""
        if self._is_plain or not keep:
            return self._recent.pop(index) or self.read_plane(index)
        return self._recent.peek(index) or self._recent.put(index, self.read_plane(index))

    @abstractmethod
    def read_plane(self, index: int) -> Plane:
        """Read one slice from the disk. Each format defines this."""

    def saves_as(self, path: Path) -> bool:
        """Tell whether `path` asks for this scan's own format."""
        named = formats.by_name(path)
        return named is not None and named.name == self.format

    @abstractmethod
    def save(self, path: Path, stored: Iterable[Array], derivation: Derivation) -> None:
        """Write stored pixels with this scan's header. Each format defines this for `write`."""

    def close(self) -> None:
        """Release the pixels that are held in memory or in a temporary file.

        Calling this is optional, since no source file is kept open. The scan can still be read.
        """
        self._values = None
        self._recent.clear()

    def title(self) -> str:
        """Return the number and the description of a DICOM series, and otherwise nothing."""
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
        """This is true if the scan is written back as a folder of files."""
        return self._path != self._files[0]

    @property
    def stacks(self) -> list[Stack]:
        """These are its volumes. There is one, unless it has several phases or orientations."""
        return _stacks(self, 0, self.grids)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of `values` is ``(y, x)``, ``(z, y, x)`` or ``(stack, z, y, x)``.

        The last two axes are the plane that the slices were acquired in. If the stacks differ in
        size, this raises `FileError`; use `stacks` for such a scan.
        """
        shape = self.grids[0].shape
        if any(grid.shape != shape for grid in self.grids):
            cause = "its acquisitions or orientations differ in size, so they do not form one array"
            raise FileError(self.path, cause)
        if len(self.grids) > 1:
            return (len(self.grids), *shape)
        return shape if shape[0] > 1 else shape[1:]

    @property
    def spacing(self) -> Spacing:
        """The voxel size in mm is ``(z, y, x)`` if the file gives one distance between slices.

        For a single slice, uneven slices or an unknown distance it is ``(y, x)``, and it is None
        if the file gives no pixel size. It describes the first of the `stacks`.
        """
        return self.grids[0].spacing

    @property
    def values(self) -> Array:
        """All the pixels are read into this array on first use, and kept until `close`."""
        if (values := self._values) is None:
            shape, first = self.shape, self[0]
            slices = np.fromiter(self, np.dtype((first.dtype, first.shape)), len(self))
            values = self._values = slices.reshape(shape)
        return values

    @property
    def padding(self) -> Array:
        """This mask is true where `values` is declared padding, or is otherwise not finite."""
        finite: Array = np.isfinite(self.values)
        return ~finite

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> Array:
        return self.plane(_position(index, len(self))).values()

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

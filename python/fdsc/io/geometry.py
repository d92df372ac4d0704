"""The size and place of a stack's voxels, as far as its file gives them."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fdsc.io.plane import Array

Spacing = tuple[float, ...] | None

SHORTEST, LONGEST = 1e-9, 1e9  # mm; a header that goes beyond them holds junk
UNKNOWN = (math.nan,) * 3
RAS = np.array([-1.0, -1.0, 1.0])  # between DICOM's patient axes (LPS) and NIfTI's
SQUARE, NEARLY_SQUARE = 1e-3, 0.05  # by how much a pixel's sides differ; resampling parts them
THIN = 8  # an axis so many times shorter than both others is no side of a slice
SAME_STEP = 0.2  # by how much steps in a regular run differ; scanners round positions

_UNITS = {
    1e3: "m meter metre",
    25.4: "in inch inche",
    10.0: "cm centimeter centimetre",
    1.0: "mm millimeter millimetre",
    1e-3: "um μm micron micrometer micrometre",
    1e-6: "nm nanometer nanometre",
    1e-7: "å angstrom",
}
_MILLIMETRES = {name: length for length, names in _UNITS.items() for name in names.split()}


def millimetres(unit: str) -> float | None:
    """Return the length of a unit: None if there is no name, NaN for one such as "pixel"."""
    name = unit.strip().casefold()
    if name in ("", "unit", "unknown"):
        return None
    return _MILLIMETRES.get(name.removesuffix("s") if len(name) > 3 else name, math.nan)


@dataclass(frozen=True, eq=False)
class Grid:
    """Where the slices of one stack lie. Lengths are in mm, and NaN or None says "unknown".

    Attributes
    ----------
    shape, sizes : tuple
        The number and the size of voxels along ``(z, y, x)``. The size in z is the distance between
        the slices' planes, or the thickness of a single slice.
    has_unit : bool
        False if the file gives sizes but no unit. They are taken for mm, but never written as such.
    directions : ndarray or None
        For x, y and z, a column that times the size gives a voxel's step in DICOM's patient axes.
    origin : ndarray or None
        The centre of the first voxel, in the same axes.
    uneven : bool
        No one step leads from each slice to the next.
    depths : tuple
        Where each slice lies along the normal, if the file says so and `sizes` cannot.
    """

    shape: tuple[int, int, int]
    sizes: tuple[float, ...] = UNKNOWN
    has_unit: bool = True
    directions: Array | None = None
    origin: Array | None = None
    uneven: bool = False
    depths: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        sizes = [float(size) if SHORTEST < size < LONGEST else math.nan for size in self.sizes]
        object.__setattr__(self, "sizes", (math.nan if self.uneven else sizes[0], *sizes[1:]))

    @property
    def spacing(self) -> Spacing:
        """``(z, y, x)`` for a regular stack of several slices, else ``(y, x)``, or None."""
        if math.isnan(sum(self.sizes[1:])):
            return None
        return self.sizes[1:] if self.shape[0] == 1 or math.isnan(self.sizes[0]) else self.sizes

    @property
    def lacks(self) -> str:
        """What is missing from a spacing that is known in part."""
        if self.spacing is None:
            several = self.sizes if self.shape[0] > 1 else self.sizes[1:]
            return "" if all(map(math.isnan, several)) else "pixel size"
        return "distance between slices" if self.shape[0] > 1 and len(self.spacing) < 3 else ""

    @property
    def steps(self) -> Array:
        """A voxel's step along x, y and z as columns, with 1 for a size that is unknown."""
        directions = np.eye(3) if self.directions is None else self.directions
        return np.asarray(directions * np.nan_to_num(self.sizes[::-1], nan=1.0))

    @property
    def affine(self) -> Array | None:
        """From an index ``(x, y, z, 1)`` to DICOM's patient axes, if the stack has a direction."""
        if self.directions is None:
            return None
        affine = np.eye(4)
        affine[:3, :3], affine[:3, 3] = self.steps, 0 if self.origin is None else self.origin
        return affine

    def with_spacing(self, spacing: Sequence[float]) -> Grid:
        """Return it with another ``(z, y, x)`` voxel size. Uneven slices stay uneven."""
        depths = self.depths if self.uneven else ()
        return replace(self, sizes=tuple(spacing), has_unit=True, depths=depths)

    def runs(self) -> Iterator[Grid]:
        """Cut it, in order, into regular stacks of different places and single slices."""
        if not self.depths:
            yield self
        steps, start = np.diff(self.depths), 0
        while start < len(self.depths):
            step = steps[start] if start < len(steps) else 0.0
            is_alike = np.append(np.abs(steps[start:] - step) < SAME_STEP * step, False)
            alike = int(np.argmin(is_alike))
            count = alike + 1 if alike > 1 else 1  # one step alone may be a gap
            yield Grid((count, *self.shape[1:]), (step, *self.sizes[1:]), self.has_unit)
            start += count

    def coincides_with(self, other: Grid) -> bool:
        """Tell whether two stacks have their voxels in the same places."""
        ours, theirs = self.affine, other.affine
        if ours is None or theirs is None:
            return ours is theirs and np.allclose(self.sizes, other.sizes, 1e-3, equal_nan=True)
        return np.allclose(ours, theirs, atol=0.01)


@dataclass(frozen=True, eq=False)
class Axes:
    """What the header of an array says of its two or three axes in space, the fastest first.

    `steps` has a column for each, in mm. Their directions count if they are `oriented`, and their
    lengths if it `has_sizes`.
    """

    steps: Array
    oriented: bool = False
    origin: Array | None = None
    has_unit: bool = True
    has_sizes: bool = True
    stacked: int | None = None  # the axis that the header says the slices follow

    def __post_init__(self) -> None:
        steps = np.pad(self.steps, [(0, 3 - count) for count in self.steps.shape])
        object.__setattr__(self, "steps", np.where(np.abs(steps) < LONGEST, steps, 0.0))
        if self.origin is not None:
            origin = np.pad(self.origin, (0, 3 - len(self.origin)))
            object.__setattr__(self, "origin", origin if all(abs(origin) < LONGEST) else None)

    def in_unit(self, *units: float | None, signs: Array | None = None) -> Axes:
        """Convert from a unit, or one for each coordinate, given as `millimetres` returns it.

        `signs` turn the header's coordinates into DICOM's.
        """
        lengths = np.resize([1.0 if unit is None else unit for unit in units], 3)
        are_lengths = not np.isnan(lengths).any()
        scale = (lengths if are_lengths else np.ones(3)) * (1 if signs is None else signs)
        return replace(
            self,
            steps=self.steps * scale[:, None],
            origin=self.origin * scale if self.origin is not None and are_lengths else None,
            has_unit=None not in units,
            has_sizes=self.has_sizes and are_lengths,
        )

    def slice_axis(self, shape: Sequence[int]) -> int:
        """Choose the axis of a ``(z, y, x)`` array that the acquired slices are stacked along.

        Scanners reconstruct square pixels on a square matrix, across the patient's long axis.
        """
        if 1 in shape:
            return list(shape).index(1)
        steps = self.steps[:, ::-1]
        sizes = np.linalg.norm(steps, axis=0)
        others = [[1, 2], [0, 2], [0, 1]]
        oblong = np.array([np.ptp(sizes[pair]) / (sizes[pair].max() or 1) for pair in others])
        square = oblong < SQUARE
        if square.sum() == 1:
            return int(np.argmax(square))
        if self.stacked is not None:
            return 2 - self.stacked
        for axis, (a, b) in enumerate(others):
            if shape[axis] < shape[a] == shape[b] or THIN * shape[axis] < min(shape[a], shape[b]):
                return axis
        if square.any():
            return int(np.argmax(np.abs(steps[2])))
        return int(np.argmin(oblong) if oblong.min() < NEARLY_SQUARE else np.argmax(sizes))

    def grid(self, shape: tuple[int, int, int], order: Sequence[int]) -> Grid:
        """Return the geometry of the stack whose z, y and x are the array's axes in `order`."""
        across, down, step = self.steps[:, ::-1].T[list(order[::-1])]
        width, height = math.hypot(*across), math.hypot(*down)
        normal = unit_normal(across / width, down / height) if width and height else None
        distance, directions, origin = math.hypot(*step), None, None
        if normal is not None and self.oriented:
            distance, origin = abs(step @ normal), self.origin
            onward = step / distance if distance else normal
            directions = np.column_stack([across / width, down / height, onward])
        sizes = (distance, height, width) if self.has_sizes else UNKNOWN
        return Grid(shape, sizes, self.has_unit, directions, origin)


def unit_normal(across: Sequence[float] | Array, down: Sequence[float] | Array) -> Array | None:
    """Return the normal of two unit vectors, unless they are too near parallel to span a slice."""
    normal = np.cross(across, down)
    length = np.linalg.norm(normal)
    return normal / length if length > 0.5 else None


def first_skip(numbers: Sequence[int]) -> int | None:
    """Return the index after which rising numbers skip. An export may hold every n-th slice."""
    steps = [after - before for before, after in itertools.pairwise(numbers)]
    stride = min(filter(None, steps), default=1)
    return next((index for index, step in enumerate(steps) if step > stride), None)


def missing_between(before: Path, after: Path) -> str:
    """Put a gap into words."""
    where = (
        f"within {before.name}" if before == after else f"between {before.name} and {after.name}"
    )
    return f"slices are missing {where}"

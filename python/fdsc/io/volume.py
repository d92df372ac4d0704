"""What the formats that hold a whole array share: its axes, and reading its slices."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fdsc.io.cache import Cache
from fdsc.io.errors import check_length, check_size, reading
from fdsc.io.geometry import Axes, Grid
from fdsc.io.plane import Array, Plane, check_dtype
from fdsc.io.scan import Scan
from fdsc.io.storage import Storage, Unpacked, decode


class Volume(Scan):
    """An array of two to four axes, whose `shape` is given as stored, the slowest axis first.

    With that shape filled up to four axes by leading ones, `order` lists those that are
    ``(t, z, y, x)``. `axes` describes the last three of these, and may single out another as z.
    """

    slope, intercept = 1.0, 0.0
    _is_plain = True  # once it is unpacked

    def __init__(
        self,
        path: Path,
        shape: Sequence[int],
        axes: Axes | None = None,
        order: Sequence[int] = (0, 1, 2, 3),
    ) -> None:
        if not 2 <= len(shape) <= 4 or min(shape) < 1:
            check_size(path, shape)
        stored = (1, 1, *map(int, shape))[-4:]
        stacked = axes.slice_axis([stored[axis] for axis in order[1:]]) if axes else 0
        spatial = [stacked, *(other for other in range(3) if other != stacked)]
        self._order = [order[0], *(order[1 + axis] for axis in spatial)]
        volumes, depth, rows, columns = (stored[axis] for axis in self._order)
        check_size(path, (volumes, depth, rows, columns)[-max(len(shape), 3) :])
        size = depth, rows, columns
        super().__init__(path, [path], [axes.grid(size, spatial) if axes else Grid(size)] * volumes)
        # A block is the shortest run of pixels that holds whole slices: mostly just one of them.
        self._block = list(stored)
        for axis in self._order[:2]:
            if math.prod(self._block[:axis]) == 1:
                self._block[axis] = 1
            elif stored[axis] > 1:
                break
        self._blocks: Cache[Array] = Cache()
        self._unpacked: Cache[Unpacked] = Cache()

    def locate(self, dtype: np.dtype[Any], storage: Storage) -> None:
        """Say what and where the pixels are, and check that the files can hold them."""
        check_dtype(self.path, dtype)
        self.dtype, self.storage, self.encoding = dtype, storage, storage.encoding
        self._files = list(dict.fromkeys([self.path, *storage.files]))
        self._share = self._nbytes(dtype) // len(storage.files)
        check_length(self.path, self._nbytes(dtype), storage.room())

    def starts_from_end(self, dtype: np.dtype[Any], files: Sequence[Path], first: int) -> list[int]:
        """Return where raw pixels begin if they end each file, but never before byte `first`."""
        share = self._nbytes(dtype) // len(files)
        return [max(first, file.stat().st_size - share) for file in files]

    def _nbytes(self, dtype: np.dtype[Any]) -> int:
        return len(self) * math.prod(self.grids[0].shape[1:]) * dtype.itemsize

    def read_plane(self, index: int) -> Plane:
        volumes, depth = (self._block[axis] for axis in self._order[:2])
        number, within = divmod(index, volumes * depth)
        if volumes * depth == 1:
            block = self._read_block(number)
        else:
            block = self._blocks.get(number, lambda: self._read_block(number))
        stored = block.transpose(self._order)[divmod(within, depth)]
        return Plane(np.ascontiguousarray(stored), self.slope, self.intercept)

    def stored_parts(self, stored: Iterable[Array]) -> Iterator[Array]:
        """Turn a result's stored slices into consecutive parts of an array like this one."""
        stored = iter(stored)
        for first in stored:
            if first.size == math.prod(self._block):
                yield first if self._order[2] < self._order[3] else first.T
                continue
            block = np.empty(self._block, self.dtype)
            places = block.transpose(self._order)
            for place, pixels in zip(
                np.ndindex(places.shape[:2]), itertools.chain([first], stored), strict=False
            ):
                places[place] = pixels
            yield from block.reshape(-1, *self._block[-2:])

    def _read_block(self, number: int) -> Array:
        length = math.prod(self._block) * self.dtype.itemsize
        start, end, pieces = number * length, (number + 1) * length, []
        while start < end:
            file, offset = divmod(start, self._share)
            count = min(end - start, self._share - offset)
            pieces.append(self.read(self.storage.skip + offset, count, file))
            start += count
        return np.frombuffer(b"".join(pieces), self.dtype).reshape(self._block)

    def read(self, start: int, length: int, file: int = 0) -> bytes:
        """Return a range of one file's data, decoded."""
        storage = self.storage
        with reading(self.path, f"{self.format} file"):
            if storage.encoding != "raw":
                start += file * (storage.skip + self._share)
                return self._unpacked.get(None, self._unpack).read(start, length)
            with self.reach(storage.files[file]).open("rb") as stream:
                stream.seek(storage.starts[file] + start)
                data = stream.read(length)
        check_length(self.path, length, len(data))
        return data

    def _unpack(self) -> Unpacked:
        storage, unpacked = self.storage, Unpacked()
        for file, start in zip(storage.files, storage.starts, strict=True):
            pieces = decode(self.reach(file), start, storage.encoding, self.dtype)
            held = unpacked.append(pieces, storage.skip + self._share)
            check_length(self.path, self._share, held - storage.skip)
        return unpacked

    def close(self) -> None:
        super().close()
        self._blocks.clear()
        self._unpacked.clear()


def exported_shape(scan: Scan) -> tuple[int, ...]:
    """Return a scan's shape in a volume format.

    A single slice gets a third axis for its thickness, or for a place off the plane z = 0, which
    ITK would not read without one.
    """
    grid = scan.grids[0]
    in_plane = grid.affine is None or not grid.affine[2, [0, 1, 3]].any()
    flat = len(scan.shape) == 2 and math.isnan(grid.sizes[0]) and in_plane
    return scan.shape if flat else (1, *scan.shape)[-max(3, len(scan.shape)) :]

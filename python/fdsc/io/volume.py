"""What the formats that hold a whole array share: its axes, its slices and its raw bytes."""

import itertools
import math
import tempfile
import threading
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from isal import igzip

from fdsc.io.errors import MAX_DEFLATE_RATIO, check_length, check_size, reading
from fdsc.io.geometry import Axes, Grid
from fdsc.io.plane import Array, Plane, check_dtype
from fdsc.io.scan import Scan

# One lock for all scans, which could not be pickled with one each. Reader and writer share files.
FILE_ACCESS = threading.RLock()
_GZIP = b"\x1f\x8b"
_PIECE = 2**19  # bytes
DEFLATE_LEVEL = 2  # of ISA-L, which keeps up with the denoiser; zlib's quickest does not


class Volume(Scan):
    """An array of ``(t, z, y, x)`` or fewer axes, with slices along `axis` of the last three.

    Its bytes lie in the last of `files`. If they are `packed`, they are first unpacked into a
    nameless temporary file, because slices are not read in order only.
    """

    slope, intercept = 1.0, 0.0
    _unpacked: IO[bytes] | None = None
    _loaded: tuple[int, Array] | None = None

    def __init__(
        self, files: list[Path], shape: Sequence[int], axes: Axes | None = None, axis: int = 0
    ) -> None:
        axis = axes.slice_axis((1, 1, *shape)[-3:]) if axes else axis
        self.stored_shape, self._axis = tuple(shape), axis
        if not 2 <= len(shape) <= 4 or min(shape) < 1:
            check_size(files[0], shape)
        volumes, *self._block = (1, 1, *shape)[-4:]
        order = [axis, *(other for other in range(3) if other != axis)]
        depth, rows, columns = (self._block[i] for i in order)
        check_size(files[0], (volumes, depth, rows, columns)[-max(len(shape), 3) :])
        grid = axes.grid((depth, rows, columns), order) if axes else Grid((depth, rows, columns))
        super().__init__(files[0], files, [grid] * volumes)

    def locate(self, dtype: np.dtype[Any], offset: int, packed: bool = False) -> None:
        """Say where the pixels start, once unpacked, and check that the files can hold them."""
        check_dtype(self.path, dtype)
        self.dtype, self.offset, self._packed = dtype, offset, packed
        self.nbytes = math.prod(self.stored_shape) * dtype.itemsize
        room = sum(file.stat().st_size for file in self.files[1:] or self.files)
        check_length(self.path, self.nbytes, room * (MAX_DEFLATE_RATIO if packed else 1) - offset)

    def unpack(self) -> Iterable[Any]:
        """Yield the bytes of packed data, piece by piece."""
        return inflate(self.files[-1])

    def plane(self, index: int) -> Plane:
        depth, rows, columns = self.grids[0].shape
        if self._axis == 0:
            stored = self._part(index, rows * columns).reshape(rows, columns)
        else:  # such a slice is scattered over the whole volume
            volume, within = divmod(index, depth)
            with FILE_ACCESS:
                if self._loaded is None or self._loaded[0] != volume:
                    self._loaded = volume, self._part(volume, depth * rows * columns)
                stored = np.ascontiguousarray(self._as_slices(self._loaded[1])[within])
        return Plane(stored, self.slope, self.intercept)

    def in_file_order(self, stored: Iterable[Array]) -> Iterator[Array]:
        """Regroup slices into consecutive parts of the file's array."""
        slices = iter(stored)
        for first in slices:
            if self._axis == 0:
                yield first
                continue
            block, rest = np.empty(self._block, first.dtype), itertools.chain([first], slices)
            for target, pixels in zip(self._as_slices(block), rest, strict=False):
                target[...] = pixels
            yield from block

    def _as_slices(self, block: Array) -> Array:
        return np.moveaxis(block.reshape(self._block), self._axis, 0)

    def _part(self, index: int, pixels: int) -> Array:
        length = pixels * self.dtype.itemsize
        return np.frombuffer(self.read(self.offset + index * length, length), self.dtype)

    def read(self, start: int, length: int) -> bytes:
        """Return a range of the unpacked bytes."""
        with FILE_ACCESS, reading(self.path, f"{self.format} file"), ExitStack() as stack:
            if self._packed and self._unpacked is None:
                unpacked = stack.enter_context(tempfile.TemporaryFile())
                for piece in self.unpack():
                    unpacked.write(piece)
                    if unpacked.tell() > self.offset + self.nbytes:
                        break
                check_length(self.path, self.nbytes, unpacked.tell() - self.offset)
                self._unpacked = unpacked
                stack.pop_all()
            stream = self._unpacked or stack.enter_context(self.files[-1].open("rb"))
            stream.seek(start)
            data = stream.read(length)
        check_length(self.path, length, len(data))
        return data

    def close(self) -> None:
        super().close()
        with FILE_ACCESS:
            if self._unpacked:
                self._unpacked.close()
            self._unpacked = self._loaded = None


def inflate(path: Path, start: int = 0) -> Iterator[bytes]:
    """Yield the contents of the gzip or zlib stream that begins at `start`."""
    with path.open("rb") as stream:
        stream.seek(start)
        if stream.peek().startswith(_GZIP):
            yield from iter(partial(igzip.IGzipFile(fileobj=stream).read, _PIECE), b"")
            return
        inflater = zlib.decompressobj()
        while not inflater.eof and (piece := stream.read(_PIECE // 16)):
            yield inflater.decompress(piece)


def is_gzip(path: Path) -> bool:
    """Tell whether a file is gzipped, whatever its name."""
    with path.open("rb") as stream:
        return stream.read(2) == _GZIP


def write_raw(path: Path, header: bytes, parts: Iterable[Array]) -> None:
    """Write a header and then pixels, gzipped if the name says so."""
    packed = path.suffix.lower() == ".gz"
    with (
        igzip.IGzipFile(path, "wb", DEFLATE_LEVEL, mtime=0) if packed else path.open("wb") as stream
    ):
        stream.write(header)
        for part in parts:
            stream.write(part.tobytes())

"""What the formats that hold a whole array share: its axes, its slices and its raw bytes."""

import gzip
import io
import itertools
import math
import shutil
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from fdsc.io.errors import MAX_DEFLATE_RATIO, check_length, check_size, reading
from fdsc.io.plane import Array, Plane, check_dtype
from fdsc.io.scan import Grid, Scan, valid_spacing

# One lock for all scans, which could not be pickled with one each. Reader and writer share files.
FILE_ACCESS = threading.RLock()


def slice_axis(shape: Sequence[int], affine: Array, declared: int | None = None) -> int:
    """Choose the axis of a ``(z, y, x)`` array that the acquired slices are stacked along.

    Scanners reconstruct square pixels on a square matrix, across the patient's long axis.
    """
    if 1 in shape:
        return list(shape).index(1)
    steps = affine[:3, 2::-1]
    sizes = np.linalg.norm(steps, axis=0)
    pairs = [(1, 2), (0, 2), (0, 1)]
    square = [
        axis for axis, (a, b) in enumerate(pairs) if math.isclose(sizes[a], sizes[b], rel_tol=1e-3)
    ]
    if len(square) == 1:
        return square[0]
    if declared is not None:
        return declared
    if not square:
        return int(np.argmax(sizes))
    short = (axis for axis, (a, b) in enumerate(pairs) if shape[axis] < shape[a] == shape[b])
    return next(short, int(np.argmax(np.abs(steps[2]))))


class Volume(Scan):
    """An array of ``(t, z, y, x)`` or fewer axes, with slices along `axis` of the last three."""

    def __init__(
        self, files: list[Path], shape: Sequence[int], affine: Array | None = None, axis: int = 0
    ) -> None:
        self.stored_shape = tuple(shape)
        self._axis = axis
        if not 2 <= len(shape) <= 4 or min(shape) < 1:
            check_size(files[0], shape)
        volumes, *self._block = (1, 1, *shape)[-4:]
        order = [axis, *(other for other in range(3) if other != axis)]
        depth, rows, columns = (self._block[i] for i in order)
        check_size(files[0], (volumes, depth, rows, columns)[-max(len(shape), 3) :])
        spacing = None
        if affine is not None:
            affine = affine[:, [*(2 - i for i in reversed(order)), 3]]
            sizes = np.linalg.norm(affine[:3, 2::-1], axis=0)
            spacing = valid_spacing(sizes if depth > 1 else sizes[1:])
        super().__init__(files[0], files, [Grid((depth, rows, columns), spacing, affine)] * volumes)

    def slices_of(self, block: Array) -> Array:
        """View one volume, in the file's order, as a stack of slices."""
        return np.moveaxis(block.reshape(self._block), self._axis, 0)

    def in_file_order(self, stored: Iterable[Array]) -> Iterator[Array]:
        """Regroup slices into consecutive parts of the file's array."""
        slices = iter(stored)
        for first in slices:
            if self._axis == 0:
                yield first
                continue
            block = np.empty(self._block, first.dtype)
            for target, pixels in zip(
                self.slices_of(block), itertools.chain([first], slices), strict=False
            ):
                target[...] = pixels
            yield block


class RawVolume(Volume):
    """An array that lies in the last of `files` as plain or gzipped bytes, read slice by slice."""

    slope, intercept = 1.0, 0.0
    _stream: IO[bytes] | None = None
    _loaded: tuple[int, Array] | None = None

    def locate(self, dtype: np.dtype[Any], offset: int) -> None:
        """Say where the pixels are, and check that they can be."""
        check_dtype(self.path, dtype)
        self.dtype, self.offset = dtype, offset
        self._bytes = math.prod(self.stored_shape) * dtype.itemsize
        data = self.files[-1]
        room = data.stat().st_size * (MAX_DEFLATE_RATIO if is_gzip(data) else 1)
        check_length(data, self._bytes, room - offset)

    def plane(self, index: int) -> Plane:
        depth, rows, columns = self.grids[0].shape
        with FILE_ACCESS, reading(self.files[-1], f"{self.format} file"):
            if self._axis == 0:
                stored = self._part(index, rows * columns).reshape(rows, columns)
            else:
                volume, within = divmod(index, depth)
                if self._loaded is None or self._loaded[0] != volume:
                    self._loaded = volume, self._part(volume, depth * rows * columns)
                stored = np.ascontiguousarray(self.slices_of(self._loaded[1])[within])
        return Plane(stored, self.slope, self.intercept)

    def header_bytes(self) -> bytes:
        """Return all that precedes the pixels."""
        with FILE_ACCESS, reading(self.files[-1], f"{self.format} file"):
            return self._read(0, self.offset)

    def _part(self, index: int, pixels: int) -> Array:
        length = pixels * self.dtype.itemsize
        return np.frombuffer(self._read(self.offset + index * length, length), self.dtype, pixels)

    def _read(self, start: int, length: int) -> bytes:
        data = self.files[-1]
        if not is_gzip(data):
            with data.open("rb") as stream:
                stream.seek(start)
                return stream.read(length)
        if self._stream is None:  # gzip cannot seek, so it is unpacked once, to disk
            unpacked = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `close`)
            with gzip.open(data) as packed:
                shutil.copyfileobj(packed, unpacked)
            check_length(data, self._bytes, unpacked.tell() - self.offset)
            self._stream = unpacked
        self._stream.seek(start)
        return self._stream.read(length)

    def close(self) -> None:
        super().close()
        with FILE_ACCESS:
            if self._stream:
                self._stream.close()
            self._stream = self._loaded = None


def is_gzip(path: Path) -> bool:
    """Tell whether the name of `path` says that it is gzipped."""
    return path.suffix.lower() == ".gz"


def write_raw(path: Path, header: bytes, parts: Iterable[Array]) -> None:
    """Write a header and then pixels, gzipped if the name says so."""
    # Noise barely compresses, so higher levels cost time and gain little.
    stream: io.BufferedIOBase = (
        gzip.GzipFile(path, "wb", 1, mtime=0) if is_gzip(path) else path.open("wb")
    )
    with stream:
        stream.write(header)
        for part in parts:
            stream.write(part.tobytes())


def placement(scan: Scan) -> Array:
    """Return a scan's affine, or a stand-in with whatever spacing it has."""
    affine = scan.grids[0].affine
    return (
        np.diag([*(1.0, 1.0, 1.0, *(scan.spacing or ()))[:-4:-1], 1.0])
        if affine is None
        else affine
    )

"""NumPy's ``.npy``: ``(y, x)``, ``(z, y, x)`` or ``(t, z, y, x)``."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from fdsc._arguments import has_slices_last
from fdsc.io import formats
from fdsc.io.errors import FileError, NotAScanError
from fdsc.io.marks import Mark
from fdsc.io.plane import Array
from fdsc.io.scan import Derivation, Scan
from fdsc.io.volume import Volume, write_raw


class NumpyFile(Volume):
    """An array file. It is never unpickled."""

    format = formats.NUMPY.name

    def __init__(self, path: Path) -> None:
        with path.open("rb") as stream:
            old = npy.read_magic(stream) == (1, 0)
            read_header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
            shape, self._fortran, dtype = read_header(stream)
            if len(shape) < 2:
                raise NotAScanError(path, "an array of fewer than two dimensions")
            self._shape = shape
            while len(shape) > 2 and shape[-1] == 1:  # a single channel
                shape = shape[:-1]
            super().__init__([path], shape, axis=2 * has_slices_last(shape))
            self.locate(dtype, stream.tell())

    def _part(self, index: int, pixels: int) -> Array:
        if not self._fortran:
            return super()._part(index, pixels)
        mapped: Array = np.load(self.path, mmap_mode="r")
        return mapped.flat[index * pixels : (index + 1) * pixels]

    def saves_as(self, path: Path) -> bool:
        return formats.by_name(path) is formats.NUMPY

    def save(self, path: Path, slices: Iterable[Array], derivation: Derivation) -> None:
        write_raw(path, _header(self._shape, self.dtype), self.in_file_order(self.encoded(slices)))


open_file = NumpyFile


def export(
    path: Path, stored: Iterable[Array], dtype: np.dtype[Any], scan: Scan, mark: Mark
) -> None:
    """Write the pixels of a scan in another format."""
    if has_slices_last(scan.shape):
        cause = f"as .npy, its shape {scan.shape} would be read as (y, x, z); write .nii or .nrrd"
        raise FileError(scan.path, cause)
    write_raw(path, _header(scan.shape, dtype), stored)


def _header(shape: tuple[int, ...], dtype: np.dtype[Any]) -> bytes:
    header = io.BytesIO()
    npy.write_array_header_1_0(header, {"descr": dtype.str, "fortran_order": False, "shape": shape})
    return header.getvalue()

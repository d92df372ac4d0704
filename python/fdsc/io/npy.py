"""NumPy's ``.npy``: ``(y, x)``, ``(z, y, x)`` or ``(t, z, y, x)``. It has no room for a mark."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from fdsc._arguments import has_slices_last
from fdsc.io import formats
from fdsc.io.errors import FileError, NotAScanError
from fdsc.io.marks import Derivation, Mark
from fdsc.io.plane import Array
from fdsc.io.scan import Scan
from fdsc.io.storage import Storage, write_pixels
from fdsc.io.volume import Volume


class NumpyFile(Volume):
    """An array file. It is never unpickled."""

    format = formats.NUMPY.name

    def __init__(self, path: Path) -> None:
        with path.open("rb") as stream:
            old = npy.read_magic(stream) == (1, 0)
            read_header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
            shape, fortran, dtype = read_header(stream)
            start = stream.tell()
        if len(shape) < 2:
            raise NotAScanError(path, "an array of fewer than two dimensions")
        while len(shape) > 2 and shape[-1] == 1:  # a single channel
            shape = shape[:-1]
        absent, present = range(4 - len(shape)), range(4)[-len(shape) :]
        t, z, y, x = *absent, *(present[::-1] if fortran else present)
        order = (t, x, z, y) if has_slices_last(shape) else (t, z, y, x)
        super().__init__(path, shape[::-1] if fortran else shape, order=order)
        self.locate(dtype, Storage([path], [0], skip=start))

    def save(self, path: Path, stored: Iterable[Array], derivation: Derivation) -> None:
        with path.open("wb") as stream:
            stream.write(self.read(0, self.storage.skip))
            write_pixels(stream, self.stored_parts(stored))


open_file = NumpyFile


def export(
    path: Path, stored: Iterable[Array], dtype: np.dtype[Any], scan: Scan, mark: Mark
) -> None:
    """Write the pixels of a scan in another format."""
    if has_slices_last(scan.shape):
        cause = f"as .npy, its shape {scan.shape} would be read as (y, x, z); write .nii or .nrrd"
        raise FileError(scan.path, cause)
    with path.open("wb") as stream:
        header = {"descr": dtype.str, "fortran_order": False, "shape": scan.shape}
        npy.write_array_header_1_0(stream, header)
        write_pixels(stream, stored)

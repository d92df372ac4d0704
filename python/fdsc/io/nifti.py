"""NIfTI-1 and 2, in one file or as a ``.hdr`` and ``.img`` pair, and Analyze, their ancestor."""

import gzip
import io
import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from fdsc.io import formats
from fdsc.io.errors import FileError, NotAScanError
from fdsc.io.geometry import RAS, Axes, Grid
from fdsc.io.marks import Derivation, Mark
from fdsc.io.plane import Array
from fdsc.io.scan import LABEL_MAP, Scan
from fdsc.io.storage import Storage, is_gzip, write_pixels
from fdsc.io.volume import Volume, exported_shape

_MILLIMETRES = {1: 1000.0, 2: 1.0, 3: 0.001}  # by unit code
# By intent code. Registration programs leave their deformation fields among the scans.
_NOT_CT = {1002: LABEL_MAP, 1003: LABEL_MAP, 1006: "a displacement field", 1007: "a vector field"}


class NiftiFile(Volume):
    """A volume whose header and extensions are written back byte for byte, but for the mark."""

    format = formats.NIFTI.name

    def __init__(self, path: Path) -> None:
        pixels = formats.data_file(path)
        if pixels and not pixels.exists():
            raise NotAScanError(path, "a header without an .img file")
        packed = not pixels and is_gzip(path)  # browsers unpack files and keep the name
        header = _read_header(path, packed)
        sizes = header.get_data_shape()
        shape = sizes[:3] + tuple(size for size in sizes[3:] if size != 1)
        super().__init__(path, shape[::-1], _axes(header, len(shape)))
        # In a single file, the pixels never start before the header's end and its extension flag.
        skip = max(header.get_data_offset(), 0 if pixels else header.sizeof_hdr + 4)
        storage = Storage([pixels or path], [0], "gzip" if packed else "raw", skip)
        self.locate(header.get_data_dtype(), storage)
        slope, intercept = header.get_slope_inter()
        self.slope, self.intercept = float(slope or 1), float(intercept or 0)
        self._spare = _spare_bytes(header)
        self.mark = Mark.parse(header.binaryblock[self._spare])
        self.not_ct = _NOT_CT.get(int(header.get("intent_code", 0)), "")

    def saves_as(self, path: Path) -> bool:
        is_pair = formats.data_file(path) is not None
        return super().saves_as(path) and is_pair == (len(self.files) == 2)

    def save(self, path: Path, stored: Iterable[Array], derivation: Derivation) -> None:
        before, parts = self.read(0, self.storage.skip), self.stored_parts(stored)
        if len(self.files) == 2:
            parts = itertools.chain([np.frombuffer(before, np.uint8)], parts)
            before = self.path.read_bytes()
        _write(path, before, self._spare, self.mark_for(derivation), parts)


open_file = NiftiFile


def export(
    path: Path, stored: Iterable[Array], dtype: np.dtype[Any], scan: Scan, mark: Mark
) -> None:
    """Write the pixels and geometry of a scan in another format."""
    grid, shape = scan.volume_grid(), exported_shape(scan)
    kind = nibabel.nifti1.Nifti1PairHeader if formats.data_file(path) else nibabel.Nifti1Header
    header: Any = kind()
    header.set_data_dtype(dtype)
    header.set_data_shape(shape[::-1])
    header.set_xyzt_units("mm" if grid.spacing and grid.has_unit else "unknown")
    header.set_dim_info(slice=2)
    header["pixdim"][1:4] = np.linalg.norm(grid.steps, axis=0)
    _place(header, grid)
    start = io.BytesIO()
    header.write_to(start)
    _write(path, start.getvalue(), _spare_bytes(header), mark, stored)


def _place(header: Any, grid: Grid) -> None:
    if grid.directions is None or (affine := grid.affine) is None:
        return
    affine[:3] *= RAS[:, None]
    code = "aligned" if grid.origin is None else "scanner"
    header.set_sform(affine, code)
    # A qform holds no shear, but ITK needs one even for the little that rounded positions give.
    upright, normal = affine.copy(), np.cross(affine[:3, 0], affine[:3, 1])
    upright[:3, 2] = normal * (normal @ affine[:3, 2]) / (normal @ normal)
    drift = np.linalg.norm(upright - affine) * (grid.shape[0] - 1)
    is_tilted = drift > np.linalg.norm(affine[:3, 0]) / 2
    header.set_qform(affine if is_tilted else upright, "unknown" if is_tilted else code)


def _read_header(path: Path, packed: bool) -> Any:
    """Parse the header alone. Loading the image would mend some fields, and log that it did."""
    with gzip.open(path) if packed else path.open("rb") as stream:
        block = stream.read(nibabel.Nifti2Header.sizeof_hdr)
    kinds: list[Any] = [nibabel.Nifti1Header, nibabel.Nifti2Header]
    for kind in kinds + [nibabel.Spm2AnalyzeHeader] * bool(formats.data_file(path)):
        if kind.may_contain_header(block):
            return kind(block[: kind.sizeof_hdr], check=False)
    raise FileError(path, "damaged or truncated NIfTI file")


def _axes(header: Any, dimensions: int) -> Axes:
    sizes = np.abs(header["pixdim"][1:4]).astype(float)
    unit = _MILLIMETRES.get(int(header.get("xyzt_units", 0)) % 8)
    stacked = header.get_dim_info()[2] if "dim_info" in header else None
    if header.get("sform_code", 0) > 0:
        affine = header.get_sform()
    elif header.get("qform_code", 0) > 0:
        header["pixdim"][:4] = -1 if header["pixdim"][0] < 0 else 1, *sizes
        affine = header.get_qform()
    else:  # nifti1.h's first method, which attaches no direction and no place
        blank = unit is None and bool((sizes[:dimensions] == 1).all())
        return Axes(np.diag(sizes[:dimensions]), has_sizes=not blank, stacked=stacked).in_unit(unit)
    axes = Axes(affine[:3, : min(dimensions, 3)], True, affine[:3, 3], stacked=stacked)
    return axes.in_unit(unit, signs=RAS)


def _spare_bytes(header: Any) -> slice:
    """Return where the header has a field that the standard leaves unused."""
    dtype, start = header.structarr.dtype.fields["db_name" if "db_name" in header else "unused_str"]
    return slice(start, start + dtype.itemsize)


def _write(path: Path, header: bytes, spare: slice, mark: Mark, parts: Iterable[Array]) -> None:
    marked = bytearray(header)
    marked[spare] = mark.short.encode().ljust(spare.stop - spare.start, b"\0")
    if pixels := formats.data_file(path):
        path.write_bytes(marked)
    else:
        parts = itertools.chain([np.frombuffer(marked, np.uint8)], parts)
    with (pixels or path).open("wb") as stream:
        write_pixels(stream, parts, "gzip" if path.suffix.lower() == ".gz" else "raw")

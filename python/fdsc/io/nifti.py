"""NIfTI-1 and 2, in one file or as a ``.hdr`` and ``.img`` pair."""

import gzip
import io
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from fdsc.io import formats
from fdsc.io.errors import NotAScanError
from fdsc.io.geometry import Axes
from fdsc.io.marks import Mark
from fdsc.io.plane import Array
from fdsc.io.scan import Derivation, Scan
from fdsc.io.volume import Volume, is_gzip, write_raw

logging.getLogger("nibabel.global").setLevel(logging.CRITICAL)  # it prints what it then raises

_FLIP = np.diag([-1.0, -1.0, 1.0, 1.0])  # between NIfTI's axes (RAS) and DICOM's (LPS)
_MILLIMETRES = {1: 1000.0, 3: 0.001}  # by unit code: metres and micrometres


class NiftiFile(Volume):
    """A volume whose header and extensions are written back byte for byte."""

    format = formats.NIFTI.name

    def __init__(self, path: Path) -> None:
        if _is_pair(path) and not _pixel_file(path).exists():
            raise NotAScanError(path, "a header without an .img file")
        image = _load(path)
        header: Any = image.header
        pixels: Any = image.dataobj
        shape = pixels.shape[:3] + tuple(size for size in pixels.shape[3:] if size != 1)
        is_nifti = isinstance(header, nibabel.Nifti1Header)
        unit = _MILLIMETRES.get(int(header["xyzt_units"]) % 8, 1.0) if is_nifti else 1.0
        affine = np.diag([unit, unit, unit, 1.0]) @ _FLIP @ image.affine
        declared = header.get_dim_info()[2] if is_nifti else None
        axes = Axes(affine[:3, :3], True, affine[:3, 3], stacked=declared)
        self._spare = (525, 15) if isinstance(header, nibabel.Nifti2Header) else (14, 18)
        self.mark = Mark.parse(header.binaryblock[self._spare[0] :])
        if is_nifti and header["intent_code"] in (1002, 1003):
            self.not_ct = "a label map"
        files = [path, _pixel_file(path)] if _is_pair(path) else [path]
        super().__init__(files, shape[::-1], axes)
        self.slope, self.intercept = float(pixels.slope), float(pixels.inter)
        self.locate(pixels.dtype, pixels.offset, packed=not _is_pair(path) and is_gzip(path))

    def saves_as(self, path: Path) -> bool:
        return formats.by_name(path) is formats.NIFTI and _is_pair(path) == _is_pair(self.path)

    def save(self, path: Path, slices: Iterable[Array], derivation: Derivation) -> None:
        start, (at, room) = bytearray(self.read(0, self.offset)), self._spare
        header = bytearray(self.path.read_bytes()) if _is_pair(path) else start
        header[at : at + room] = self.mark_for(derivation).short.encode().ljust(room, b"\0")
        if _is_pair(path):
            path.write_bytes(header)
            path = _pixel_file(path)
        write_raw(path, bytes(start), self.in_file_order(self.encoded(slices)))


open_file = NiftiFile


def export(
    path: Path, stored: Iterable[Array], dtype: np.dtype[Any], scan: Scan, mark: Mark
) -> None:
    """Write the pixels and geometry of a scan in another format."""
    shape = (*scan.shape[::-1], 1)[: max(3, len(scan.shape))]
    header: Any = nibabel.nifti1.Nifti1PairHeader() if _is_pair(path) else nibabel.Nifti1Header()
    header.set_data_dtype(dtype)
    header.set_data_shape(shape)
    header.set_xyzt_units("mm")
    header.set_dim_info(slice=2)
    header["db_name"] = mark.short
    affine = scan.volume_grid().affine
    affine = _FLIP @ (np.diag([*scan.grids[0].steps.diagonal(), 1]) if affine is None else affine)
    header.set_sform(affine, code="scanner")
    upright = _without_shear(affine)
    # A qform holds no shear, but ITK needs one even for the little that rounded positions give.
    drift = np.linalg.norm(upright - affine) * (shape[2] - 1)
    is_tilted = drift > np.linalg.norm(affine[:3, 0]) / 2
    header.set_qform(affine if is_tilted else upright, code="unknown" if is_tilted else "scanner")
    start = io.BytesIO()
    header.write_to(start)
    if _is_pair(path):
        path.write_bytes(start.getvalue())
        write_raw(_pixel_file(path), b"", stored)
    else:
        write_raw(path, start.getvalue(), stored)


def _without_shear(affine: Array) -> Array:
    """Keep only that part of the step between slices which is normal to them."""
    upright, normal = affine.copy(), np.cross(affine[:3, 0], affine[:3, 1])
    upright[:3, 2] = normal * (normal @ affine[:3, 2]) / (normal @ normal)
    return upright


def _load(path: Path) -> Any:
    """Read the header, whatever the name says of gzip: browsers unpack files and keep the name."""
    if _is_pair(path):
        return nibabel.load(path)
    with gzip.open(path) if is_gzip(path) else path.open("rb") as stream:
        second = nibabel.Nifti2Header.may_contain_header(
            stream.read(nibabel.Nifti2Header.sizeof_hdr)
        )
        kind: Any = nibabel.Nifti2Image if second else nibabel.Nifti1Image
        stream.seek(0)
        return kind.from_stream(stream)


def _is_pair(path: Path) -> bool:
    return path.suffix.lower() == ".hdr"


def _pixel_file(header: Path) -> Path:
    return header.with_suffix(".IMG" if header.suffix.isupper() else ".img")

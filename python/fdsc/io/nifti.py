"""NIfTI-1 and 2, in one file or as a ``.hdr`` and ``.img`` pair."""

import io
import logging
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from fdsc.io import formats
from fdsc.io.errors import NotAScanError
from fdsc.io.plane import Array
from fdsc.io.scan import Derivation, Scan
from fdsc.io.volume import Volume, is_gzip, placement, slice_axis, write_raw

logging.getLogger("nibabel.global").setLevel(logging.CRITICAL)  # it prints what it then raises

_FLIP = np.diag([-1.0, -1.0, 1.0, 1.0])  # between NIfTI's axes (RAS) and DICOM's (LPS)
_MILLIMETRES = {1: 1000.0, 3: 0.001}  # by unit code: metres and micrometres


class NiftiFile(Volume):
    """A volume whose header and extensions are written back byte for byte."""

    format = formats.NIFTI.name

    def __init__(self, path: Path) -> None:
        if _is_pair(path) and not _pixel_file(path).exists():
            raise NotAScanError(path, "a header without an .img file")
        image: Any = nibabel.load(path)
        if not isinstance(image, nibabel.AnalyzeImage):  # the base of every NIfTI class
            raise NotAScanError(path, "not a volume")
        header: Any = image.header
        pixels: Any = image.dataobj
        shape = pixels.shape[:3] + tuple(size for size in pixels.shape[3:] if size != 1)
        is_nifti = isinstance(header, nibabel.Nifti1Header)
        unit = _MILLIMETRES.get(int(header["xyzt_units"]) % 8, 1.0) if is_nifti else 1.0
        affine = np.diag([unit, unit, unit, 1.0]) @ _FLIP @ image.affine
        declared = header.get_dim_info()[2] if is_nifti else None
        axis = slice_axis((*shape, 1, 1)[2::-1], affine, None if declared is None else 2 - declared)
        files = [path, _pixel_file(path)] if _is_pair(path) else [path]
        super().__init__(files, shape[::-1], affine, axis)
        self.slope, self.intercept = float(pixels.slope), float(pixels.inter)
        self.locate(pixels.dtype, pixels.offset, packed=is_gzip(path))

    def saves_as(self, path: Path) -> bool:
        return formats.by_name(path) is formats.NIFTI and _is_pair(path) == _is_pair(self.path)

    def save(self, path: Path, slices: Iterable[Array], derivation: Derivation) -> None:
        if _is_pair(path):
            shutil.copyfile(self.path, path)
            path = _pixel_file(path)
        write_raw(path, self.read(0, self.offset), self.in_file_order(self.encoded(slices)))


open_file = NiftiFile


def export(path: Path, stored: Iterable[Array], dtype: np.dtype[Any], scan: Scan) -> None:
    """Write the pixels and geometry of a scan in another format."""
    shape = (*scan.shape[::-1], 1)[: max(3, len(scan.shape))]
    header: Any = nibabel.nifti1.Nifti1PairHeader() if _is_pair(path) else nibabel.Nifti1Header()
    header.set_data_dtype(dtype)
    header.set_data_shape(shape)
    header.set_xyzt_units("mm")
    header.set_dim_info(slice=2)
    affine = _FLIP @ placement(scan)
    header.set_sform(affine, code="scanner")
    header.set_qform(affine, code="scanner")
    if not np.allclose(header.get_qform(), affine, atol=1e-3):  # it cannot hold a gantry's tilt
        header["qform_code"] = 0
    start = io.BytesIO()
    header.write_to(start)
    if _is_pair(path):
        path.write_bytes(start.getvalue())
        write_raw(_pixel_file(path), b"", stored)
    else:
        write_raw(path, start.getvalue(), stored)


def _is_pair(path: Path) -> bool:
    return path.suffix.lower() == ".hdr"


def _pixel_file(header: Path) -> Path:
    return header.with_suffix(".IMG" if header.suffix.isupper() else ".img")

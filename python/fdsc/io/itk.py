"""MetaImage and NRRD, through SimpleITK, which holds the whole volume in memory."""

import glob
import math
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from fdsc.io import formats
from fdsc.io.errors import MAX_DEFLATE_RATIO, NotAScanError, check_length, reading
from fdsc.io.plane import Array, Plane, check_dtype
from fdsc.io.scan import Derivation, Scan
from fdsc.io.volume import FILE_ACCESS, Volume, placement, slice_axis

_HEADER_BYTES = 2**20
_COMPRESSED = re.compile(rb"^(CompressedData\s*=\s*T|encoding:\s*gz)", re.I | re.M)
_GEOMETRY = re.compile(rb"^(ElementS(pacing|ize)\s*=|spacings:|space directions:)", re.M)
_DATA_FILE = re.compile(rb"^(?:ElementDataFile\s*=|data ?file:)\s*(.*?)\s*$", re.M)


class ItkFile(Volume):
    """A volume with its geometry and the other fields of its header."""

    _image: Any = None

    def __init__(self, path: Path) -> None:
        self.format = _format(path).name
        with path.open("rb") as stream:
            header = stream.read(_HEADER_BYTES)
        reader = _reader(path)
        with _complaints():
            reader.ReadImageInformation()
        if reader.GetNumberOfComponents() > 1:
            raise NotAScanError(path, "holds colour or vector pixels, not grey values")
        shape = reader.GetSize()[::-1]
        affine = _affine(reader) if _GEOMETRY.search(header) else None
        axis = 0 if affine is None else slice_axis((1, 1, *shape)[-3:], affine)
        super().__init__([path, *_data_files(path, header)], shape, affine, axis)
        dtype = sitk.GetArrayFromImage(sitk.Image([1, 1], reader.GetPixelID())).dtype
        check_dtype(path, dtype)
        self._compressed = bool(_COMPRESSED.search(header))
        room = sum(file.stat().st_size for file in self.files[1:] or self.files)
        least = (
            1 if re.search(rb"^encoding:\s*(ascii|te?xt)", header, re.I | re.M) else dtype.itemsize
        )
        check_length(
            path, math.prod(shape) * least, room * (MAX_DEFLATE_RATIO if self._compressed else 1)
        )

    def _loaded(self) -> Any:
        with FILE_ACCESS, reading(self.path, f"{self.format} file"):
            if self._image is None:
                with _complaints() as said:
                    image = _reader(self.path).Execute()
                if re.search("fail|not read", said[0]):  # MetaImage's reader carries on regardless
                    raise EOFError
                self._image = image
            return self._image

    def plane(self, index: int) -> Plane:
        image = self._loaded()
        volume, within = divmod(index, self.grids[0].shape[0])
        blocks = sitk.GetArrayViewFromImage(image).reshape(len(self.grids), -1)
        return Plane(self.slices_of(blocks[volume])[within].copy())

    def close(self) -> None:
        super().close()
        self._image = None

    def saves_as(self, path: Path) -> bool:
        return formats.by_name(path) is _format(self.path)

    def save(self, path: Path, slices: Iterable[Array], derivation: Derivation) -> None:
        source = self._loaded()
        dtype = sitk.GetArrayViewFromImage(source).dtype
        image = _assemble(self.in_file_order(self.encoded(slices)), self.stored_shape, dtype)
        image.CopyInformation(source)
        for key in source.GetMetaDataKeys():
            if not key.startswith("ITK_"):
                image.SetMetaData(key, source.GetMetaData(key))
        _write(path, image, self._compressed)


open_file = ItkFile


def export(path: Path, stored: Iterable[Array], dtype: np.dtype[Any], scan: Scan) -> None:
    """Write the pixels and geometry of a scan in another format."""
    shape = (1, *scan.shape)[-max(3, len(scan.shape)) :]
    image, affine = _assemble(stored, shape, dtype), placement(scan)
    steps = np.eye(len(shape))
    steps[:3, :3] = affine[:3, :3]
    spacing = np.linalg.norm(steps, axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((steps / spacing).ravel().tolist())
    image.SetOrigin([*affine[:3, 3], 0.0][: len(shape)])
    _write(path, image, compressed=False)


def _format(path: Path) -> formats.Format:
    return formats.NRRD if formats.by_name(path) is formats.NRRD else formats.METAIMAGE


def _reader(path: Path) -> Any:
    reader = sitk.ImageFileReader()
    reader.SetImageIO("NrrdImageIO" if _format(path) is formats.NRRD else "MetaImageIO")
    reader.SetFileName(_utf8(path))
    return reader


def _utf8(path: Path) -> str:
    """Raise for a name that is not valid Unicode, on which SimpleITK would abort."""
    return str(path).encode().decode()


def _affine(reader: Any) -> Array:
    count = reader.GetDimension()
    steps = np.reshape(reader.GetDirection(), (count, count)) * reader.GetSpacing()
    spatial, affine = min(count, 3), np.eye(4)
    affine[:spatial, :spatial] = steps[:spatial, :spatial]
    affine[:spatial, 3] = reader.GetOrigin()[:spatial]
    return affine


def _data_files(path: Path, header: bytes) -> list[Path]:
    """Return the files that a detached header names: one, a list, or a numbered pattern."""
    field = _DATA_FILE.search(header)
    if field is None or field[1].upper() == b"LOCAL":
        return []
    name = os.fsdecode(field[1])
    if name.split()[0] == "LIST":
        lines = os.fsdecode(header[field.end() :]).splitlines()
        return [path.parent / line.strip() for line in lines if line.strip()]
    if pattern := re.fullmatch(r"(.*)%\d*d(\S*)[\s\d-]*", name):
        return sorted(path.parent.glob("[0-9]*".join(map(glob.escape, pattern.groups()))))
    return [path.parent / name]


def _assemble(parts: Iterable[Array], shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
    pixels, start = np.empty(math.prod(shape), dtype), 0
    for part in parts:
        pixels[start : start + part.size] = part.ravel()
        start += part.size
    return sitk.GetImageFromArray(pixels.reshape(shape), isVector=False)


def _write(path: Path, image: Any, compressed: bool) -> None:
    # ITK knows only lower-case extensions, and does not report every failed write.
    written = path.with_suffix(path.suffix.lower())
    try:
        with _complaints():
            sitk.WriteImage(image, _utf8(written), compressed, 1)
            intact = sitk.Hash(sitk.ReadImage(str(written))) == sitk.Hash(image)
    except RuntimeError:
        intact = False
    if not intact:
        raise OSError("could not be written in full; is the disk full?")
    written.rename(path)


@contextmanager
def _complaints() -> Iterator[list[str]]:
    """Collect what ITK's C code prints on standard error; the list is filled on leaving."""
    said: list[str] = []
    with FILE_ACCESS, tempfile.TemporaryFile() as log:
        terminal = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            yield said
        finally:
            os.dup2(terminal, 2)
            os.close(terminal)
        log.seek(0)
        said.append(log.read().decode(errors="replace"))

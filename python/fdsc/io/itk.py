"""MetaImage and NRRD.

SimpleITK reads and writes the headers. It would hold whole volumes in memory, so it gets the
pixels only where they are not one run of bytes.
"""

import glob
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from isal import isal_zlib

from fdsc.io import formats
from fdsc.io.errors import FileError, NotAScanError, check_length, reading
from fdsc.io.geometry import Axes
from fdsc.io.marks import Mark
from fdsc.io.plane import Array
from fdsc.io.scan import Derivation, Scan
from fdsc.io.volume import DEFLATE_LEVEL, FILE_ACCESS, Volume, inflate

_HEADER_BYTES = 2**20


def _field(names: bytes, value: bytes = b"") -> re.Pattern[bytes]:
    """Match a header line of either format."""
    return re.compile(rb"^([ \t]*(?:%s)[ \t]*[=:][ \t]*)(%s)" % (names, value), re.I | re.M)


_DIMENSIONS = _field(b"NDims|dimension", rb"[234]\s")
_SIZES = _field(b"DimSize|sizes", b".*")
_GEOMETRY = _field(b"ElementSpacing|ElementSize|spacings|space directions")
_BIG_ENDIAN = _field(rb"\w+ByteOrderMSB|endian", b"true|1|big")
_COMPRESSED = _field(b"CompressedData|encoding", b"true|1|gz")
_COMPRESSED_SIZE = _field(b"CompressedDataSize", b".*")
_TEXT = _field(b"BinaryData|encoding", b"false|0|ascii|te?xt|hex")
_SKIP = _field(b"HeaderSize|line ?skip|byte ?skip", b"-?[1-9]")
_DATA_FILE = _field(b"ElementDataFile|data ?file", rb".*\S")
_END = re.compile(
    rb"(?s:\ANRRD.*?\n\r?\n)|" + _field(b"ElementDataFile", rb"LOCAL\s*?\n").pattern, re.I | re.M
)


class ItkFile(Volume):
    """A volume with its geometry and the other fields of its header."""

    def __init__(self, path: Path) -> None:
        self.format = _format(path).name
        header = _header(path)
        if not _DIMENSIONS.search(header):  # MetaImage's reader crashes on absurd ones
            raise FileError(path, "its header is truncated, or not that of a 2-D, 3-D or 4-D image")
        reader = _information(path)
        if reader.GetNumberOfComponents() > 1:
            raise NotAScanError(path, "holds colour or vector pixels, not grey values")
        shape = reader.GetSize()[::-1]
        affine = _affine(reader) if _GEOMETRY.search(header) else None
        axes = None if affine is None else Axes(affine[:3, :3], True, affine[:3, 3])
        if reader.HasMetaDataKey("FdscMark"):
            self.mark = Mark.parse(reader.GetMetaData("FdscMark"))
        if re.search(rb"^Segment(\d+|ation)_\w+:=", header, re.M):
            self.not_ct = "a label map"
        super().__init__([path, *_data_files(path, header)], shape, axes)
        dtype = sitk.GetArrayFromImage(sitk.Image([1, 1], reader.GetPixelID())).dtype
        self._start = len(header) if len(self.files) == 1 else 0
        self._compressed, is_text = bool(_COMPRESSED.search(header)), _TEXT.search(header)
        self._irregular = bool(len(self.files) > 2 or is_text or _SKIP.search(header))
        if self._irregular:
            self.locate(dtype, 0, packed=True)
        else:
            dtype = dtype.newbyteorder(">" if _BIG_ENDIAN.search(header) else "<")
            self.locate(dtype, 0 if self._compressed else self._start, self._compressed)
        if self._irregular and not self._compressed and not is_text:
            check_length(path, self.nbytes, sum(f.stat().st_size for f in self.files[1:] or [path]))

    def unpack(self) -> Iterator[Any]:
        if not self._irregular:
            yield from inflate(self.files[-1], self._start)
            return
        with _reader(self.path) as reader, _complaints() as said:
            image = reader.Execute()
        if re.search("fail|not read", said[0]):  # MetaImage's reader carries on regardless
            raise EOFError
        yield sitk.GetArrayViewFromImage(image)

    def saves_as(self, path: Path) -> bool:
        return formats.by_name(path) is _format(self.path)

    def save(self, path: Path, slices: Iterable[Array], derivation: Derivation) -> None:
        source, voxel = _information(self.path), _voxel(len(self.stored_shape), self.dtype)
        with reading(self.path, "geometry"):
            voxel.SetSpacing(source.GetSpacing())
            voxel.SetDirection(source.GetDirection())
            voxel.SetOrigin(source.GetOrigin())
        for key in filter(_is_unicode, source.GetMetaDataKeys()):
            if not key.startswith("ITK_") and _is_unicode(value := source.GetMetaData(key)):
                voxel.SetMetaData(key, value)
        voxel.SetMetaData("FdscMark", str(self.mark_for(derivation)))
        parts = self.in_file_order(self.encoded(slices))
        _write(path, voxel, self.stored_shape, parts, self._compressed)


open_file = ItkFile


def export(
    path: Path, stored: Iterable[Array], dtype: np.dtype[Any], scan: Scan, mark: Mark
) -> None:
    """Write the pixels and geometry of a scan in another format."""
    shape = (1, *scan.shape)[-max(3, len(scan.shape)) :]
    voxel, affine = _voxel(len(shape), dtype), scan.volume_grid().affine
    affine = np.pad(scan.grids[0].steps, (0, 1)) if affine is None else affine
    voxel.SetMetaData("FdscMark", str(mark))
    steps = np.eye(len(shape))
    steps[:3, :3] = affine[:3, :3]
    spacing = np.linalg.norm(steps, axis=0)
    voxel.SetSpacing(spacing.tolist())
    voxel.SetDirection((steps / spacing).ravel().tolist())
    voxel.SetOrigin([*affine[:3, 3], 0.0][: len(shape)])
    _write(path, voxel, shape, stored, compressed=False)


def _format(path: Path) -> formats.Format:
    return formats.NRRD if formats.by_name(path) is formats.NRRD else formats.METAIMAGE


@contextmanager
def _reader(path: Path) -> Iterator[Any]:
    """Give a reader for `path`. NRRD's takes no stray spaces, so it gets a typed header tidied."""
    reader = sitk.ImageFileReader()
    reader.SetImageIO("NrrdImageIO" if _format(path) is formats.NRRD else "MetaImageIO")
    with tempfile.TemporaryDirectory() as folder:
        if path.suffix.lower() == ".nhdr":
            header = b"".join(line.rstrip() + b"\n" for line in _header(path).splitlines())
            if len(files := _data_files(path, header)) == 1 and b"LIST" not in header:
                place = os.fsencode(files[0].absolute())
                path = Path(folder, "tidy.nhdr")
                path.write_bytes(_DATA_FILE.sub(lambda field: field[1] + place, header))
        reader.SetFileName(_itk_name(path))
        yield reader


def _information(path: Path) -> Any:
    """Return a reader that has read the header."""
    with _reader(path) as reader, _complaints():
        reader.ReadImageInformation()
    return reader


def _is_unicode(text: str) -> bool:
    """Tell whether `text` is free of undecodable bytes, on which SimpleITK aborts."""
    return not re.search("[\ud800-\udfff]", text)


def _itk_name(path: Path) -> str:
    if not _is_unicode(str(path)):
        raise FileError(path, "SimpleITK needs a path that is valid UTF-8")
    return str(path)


def _header(path: Path) -> bytes:
    with path.open("rb") as stream:
        start = stream.read(_HEADER_BYTES)
    end = _END.search(start)
    return start[: end.end()] if end else start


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
    if field is None or field[2].upper() == b"LOCAL":
        return []
    name = os.fsdecode(field[2])
    if name.split()[0] == "LIST":
        lines = os.fsdecode(header[field.end() :]).splitlines()
        return [path.parent / line.strip() for line in lines if line.strip()]
    if pattern := re.fullmatch(r"(.*)%\d*d(\S*)[\s\d-]*", name):
        return sorted(path.parent.glob("[0-9]*".join(map(glob.escape, pattern.groups()))))
    return [path.parent / name]


def _voxel(dimensions: int, dtype: np.dtype[Any]) -> Any:
    return sitk.GetImageFromArray(np.zeros((1,) * dimensions, dtype.name), isVector=False)


def _write(
    path: Path, voxel: Any, shape: tuple[int, ...], parts: Iterable[Array], compressed: bool
) -> None:
    """Have ITK describe one `voxel`, then put the true size in its header and stream the pixels."""
    model = path.with_suffix(path.suffix.lower())  # ITK knows only lower-case extensions
    with suppress(RuntimeError), _complaints():
        sitk.WriteImage(voxel, _itk_name(model), compressed)
    sizes = " ".join(map(str, shape[::-1])).encode()
    header = _SIZES.sub(lambda field: field[1] + sizes, _header(model))
    detached = _data_files(model, header)
    if not header.endswith(b"\n") or not (detached or _END.search(header)):
        raise OSError("its header could not be written; is the disk full?")
    model.rename(path)

    def with_size(length: int) -> bytes:
        return _COMPRESSED_SIZE.sub(lambda field: b"%s%020d" % (field[1], length), header)

    pieces = (part.astype(part.dtype.name, copy=False).tobytes() for part in parts)
    with (detached[0] if detached else path).open("wb") as stream:
        start = stream.write(b"" if detached else with_size(0))
        stream.writelines(_deflate(pieces, _format(path) is formats.NRRD) if compressed else pieces)
        length = stream.tell() - start
    with path.open("r+b") as rewound:
        rewound.write(with_size(length))


def _deflate(pieces: Iterable[bytes], as_gzip: bool) -> Iterator[bytes]:
    deflater = isal_zlib.compressobj(DEFLATE_LEVEL, wbits=isal_zlib.MAX_WBITS + 16 * as_gzip)
    yield from map(deflater.compress, pieces)
    yield deflater.flush()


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

"""PNG and BMP, and JPEG, whose results are written as PNG."""

import io
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from isal import isal_zlib
from PIL import Image, ImageOps
from PIL.BmpImagePlugin import BmpImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from fdsc.io import formats
from fdsc.io.channels import COLOUR, JPEG_TINT, grey_plane
from fdsc.io.errors import MAX_DEFLATE_RATIO, NotAScanError, check_length, check_size, reading
from fdsc.io.geometry import Grid
from fdsc.io.marks import Derivation, Mark
from fdsc.io.plane import Array, Plane
from fdsc.io.scan import Scan
from fdsc.io.storage import DEFLATE_LEVEL

_READERS: dict[str, Any] = {"PNG": PngImageFile, "JPEG": JpegImageFile, "BMP": BmpImageFile}
_MM_PER_INCH = 25.4
_PNG_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by the number of channels
_PNG_FILTER_UP = 2
_BMP_TRAILER = 16  # bytes after the pixels, which hold the mark
_EXIF_ORIENTATION = 0x0112


class Picture(Scan):
    """One slice. Its resolution is kept but not taken as spacing: it is mostly a screen's."""

    def __init__(self, path: Path) -> None:
        self.format = formats.identify(path).name
        self._is_jpeg, self._is_bmp = (self.format == f.name for f in (formats.JPEG, formats.BMP))
        with path.open("rb") as stream:
            image = _READERS[self.format](stream)
            (columns, rows), mode, self._dpi = image.size, image.mode, image.info.get("dpi")
            if not self._is_jpeg and getattr(image, "is_animated", False):
                raise NotAScanError(path, "an animated PNG; save its frames as a TIFF stack")
            if self._is_jpeg and image.getexif().get(_EXIF_ORIENTATION) in (5, 6, 7, 8):
                rows, columns = columns, rows
            stream.seek(-_BMP_TRAILER, io.SEEK_END)
            self.mark = Mark.parse(
                stream.read() if self._is_bmp else image.info.get("Software", "")
            )
        check_size(path, (rows, columns))
        check_length(path, rows * columns // 8, path.stat().st_size * MAX_DEFLATE_RATIO)
        if mode == "CMYK":
            raise NotAScanError(path, COLOUR)
        if mode == "1":
            raise NotAScanError(path, "a black-and-white picture; fdsc needs grey values")
        self._has_palette = mode == "P" and "transparency" not in image.info
        super().__init__(path, [path], [Grid((1, rows, columns))])
        if mode in ("RGB", "RGBA", "P"):
            self.read_plane(0)  # only the pixels tell grey from colour

    def read_plane(self, index: int) -> Plane:
        with reading(self.path, f"{self.format} file"):
            if self.format == formats.PNG.name and not self._has_palette:
                import imagecodecs  # Pillow would cut 16-bit RGB and alpha to 8 bits

                return grey_plane(self.path, imagecodecs.png_decode(self.path.read_bytes()))
            with _READERS[self.format](self.path) as image:
                if self._has_palette:
                    return Plane(grey_plane(self.path, np.asarray(image.convert("RGB"))).stored)
                pixels = np.asarray(ImageOps.exif_transpose(image) if self._is_jpeg else image)
        return grey_plane(self.path, pixels, JPEG_TINT * self._is_jpeg)

    @property
    def _written(self) -> formats.Format:
        return formats.BMP if self._is_bmp else formats.PNG

    def result_name(self, file: Path) -> str:
        return file.name if self.saves_as(file) else file.stem + self._written.suffixes[0]

    def saves_as(self, path: Path) -> bool:
        return formats.by_name(path) is self._written

    def save(self, path: Path, stored: Iterable[Array], derivation: Derivation) -> None:
        (pixels,), encode = stored, _bmp if self._is_bmp else _png
        path.write_bytes(encode(pixels, self._dpi, self.mark_for(derivation)))


open_file = Picture


def export(
    path: Path, stored: Iterable[Array], dtype: np.dtype[Any], scan: Scan, mark: Mark
) -> None:
    """Write the one slice of a scan in another format, as PNG."""
    (pixels,), grid = stored, scan.grids[0]
    known = grid.spacing and grid.has_unit
    dpi = [_MM_PER_INCH / size for size in grid.sizes[:0:-1]] if known else None
    path.write_bytes(_png(pixels, dpi, mark))


def _bmp(pixels: Array, dpi: Iterable[float] | None, mark: Mark) -> bytes:
    bmp = io.BytesIO()
    Image.fromarray(pixels).save(bmp, "BMP", dpi=dpi or (0, 0))
    bmp.write(mark.short.encode().ljust(_BMP_TRAILER, b"\0"))
    struct.pack_into("<I", bmp.getbuffer(), len(b"BM"), bmp.tell())  # the file's size
    return bmp.getvalue()


def _png(pixels: Array, dpi: Iterable[float] | None, mark: Mark) -> bytes:
    """Encode with ISA-L. libpng and Pillow take half as long as the denoiser, or more."""
    height, width, channels = np.atleast_3d(pixels).shape
    rows = pixels.astype(f">u{pixels.itemsize}", order="C").reshape(height, -1).view(np.uint8)
    filtered = np.insert(rows, 0, _PNG_FILTER_UP, axis=1)
    filtered[1:, 1:] -= rows[:-1]
    layout = 8 * pixels.itemsize, _PNG_COLOUR_TYPES[channels]
    chunks = [
        b"IHDR" + struct.pack(">IIBB3x", width, height, *layout),
        b"tEXtSoftware\0" + str(mark).encode(),
    ]
    if dpi:
        per_metre = (min(round(1000 * float(dots) / _MM_PER_INCH), 2**31 - 1) for dots in dpi)
        chunks.append(b"pHYs" + struct.pack(">IIB", *per_metre, 1))
    chunks += [b"IDAT" + isal_zlib.compress(filtered.data, DEFLATE_LEVEL), b"IEND"]
    framed = ((len(c) - 4).to_bytes(4) + c + isal_zlib.crc32(c).to_bytes(4) for c in chunks)
    return b"".join([b"\x89PNG\r\n\x1a\n", *framed])

"""PNG, and JPEG, whose results are written as PNG."""

import logging
import struct
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from PIL import ImageOps
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from fdsc.io import formats
from fdsc.io.channels import COLOUR, JPEG_TINT, grey, with_grey
from fdsc.io.errors import MAX_DEFLATE_RATIO, NotAScanError, check_length, check_size, reading
from fdsc.io.marks import Mark
from fdsc.io.plane import Array, Plane
from fdsc.io.scan import Derivation, Grid, Scan

logging.getLogger("imagecodecs").addHandler(logging.NullHandler())  # remarks on colour profiles

_MM_PER_INCH = 25.4
_AFTER_PNG_HEADER = 33  # bytes of the signature and the IHDR chunk
_EXIF_ORIENTATION = 0x0112


class Picture(Scan):
    """One slice. Its resolution is kept but not taken as spacing: it is mostly a screen's."""

    def __init__(self, path: Path) -> None:
        self.format = formats.identify(path).name
        self._is_jpeg = self.format == formats.JPEG.name
        with (JpegImageFile if self._is_jpeg else PngImageFile)(path) as image:
            (columns, rows), mode, self._dpi = image.size, image.mode, image.info.get("dpi")
            self.mark = Mark.parse(image.info.get("Software", ""))
            if not self._is_jpeg and getattr(image, "is_animated", False):
                raise NotAScanError(path, "an animated PNG; save its frames as a TIFF stack")
            if self._is_jpeg and image.getexif().get(_EXIF_ORIENTATION) in (5, 6, 7, 8):
                rows, columns = columns, rows
        check_size(path, (rows, columns))
        check_length(path, rows * columns // 8, path.stat().st_size * MAX_DEFLATE_RATIO)
        if mode == "CMYK":
            raise NotAScanError(path, COLOUR)
        if mode == "1":
            raise NotAScanError(path, "a black-and-white picture; fdsc needs grey values")
        super().__init__(path, [path], [Grid((1, rows, columns))])
        if mode in ("RGB", "RGBA", "P"):
            self.plane(0)  # only the pixels tell grey from colour

    def _pixels(self) -> Array:
        with reading(self.path, f"{self.format} file"):
            if not self._is_jpeg:  # Pillow would cut 16-bit RGB and alpha down to 8 bits
                return np.asarray(imagecodecs.png_decode(self.path.read_bytes()))
            with JpegImageFile(self.path) as image:
                return np.asarray(ImageOps.exif_transpose(image))

    def plane(self, index: int) -> Plane:
        return Plane(grey(self.path, self._pixels(), JPEG_TINT * self._is_jpeg))

    def result_name(self, file: Path) -> str:
        return file.name if formats.by_name(file) is formats.PNG else f"{file.stem}.png"

    def saves_as(self, path: Path) -> bool:
        return formats.by_name(path) is formats.PNG

    def save(self, path: Path, slices: Iterable[Array], derivation: Derivation) -> None:
        (values,), pixels = slices, self._pixels()
        stored = Plane(grey(self.path, pixels, JPEG_TINT)).encode(values)
        _write_png(path, with_grey(pixels, stored), self._dpi, self.mark_for(derivation))


open_file = Picture


def export(
    path: Path, stored: Iterable[Array], dtype: np.dtype[Any], scan: Scan, mark: Mark
) -> None:
    """Write the one slice of a scan in another format."""
    (pixels,) = stored
    _write_png(
        path, pixels, scan.spacing and [_MM_PER_INCH / size for size in scan.spacing[:-3:-1]], mark
    )


def _write_png(path: Path, pixels: Array, dpi: Iterable[float] | None, mark: Mark) -> None:
    # Noise has no repeats to search for: this is as small as a full search, and far quicker.
    quick = {"filter": imagecodecs.PNG.FILTER.SUB, "strategy": imagecodecs.PNG.STRATEGY.RLE}
    png = bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels), level=1, **quick))
    chunks = [b"tEXtSoftware\0" + str(mark).encode()]
    if dpi:
        per_metre = (min(round(1000 * float(dots) / _MM_PER_INCH), 2**31 - 1) for dots in dpi)
        chunks.append(b"pHYs" + struct.pack(">IIB", *per_metre, 1))
    added = b"".join((len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks)
    path.write_bytes(png[:_AFTER_PNG_HEADER] + added + png[_AFTER_PNG_HEADER:])

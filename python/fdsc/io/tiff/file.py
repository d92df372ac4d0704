"""TIFF pictures and stacks, page by page."""

import logging
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC, RESUNIT

from fdsc.io import formats
from fdsc.io.channels import COLOUR, JPEG_TINT, grey, with_grey
from fdsc.io.errors import FileError, NotAScanError, check_length, check_size, reading
from fdsc.io.marks import Mark
from fdsc.io.plane import Array, Plane, check_dtype
from fdsc.io.scan import Derivation, Grid, Scan
from fdsc.io.volume import FILE_ACCESS

tifffile.logger().addHandler(logging.NullHandler())  # remarks on sloppy tags

_CLASSIC_LIMIT = 2**32 - 2**26  # bytes of pixels beyond which a file must be BigTIFF
_IMAGEJ_UNITS = {"mm": 1.0, "cm": 10.0, "um": 1e-3, "micron": 1e-3, "µm": 1e-3, "\\u00B5m": 1e-3}
_IMAGEJ_LAYOUT = ("ImageJ", "images", "channels", "slices", "frames", "hyperstack")
_LOSSLESS = (COMPRESSION.LZW, COMPRESSION.ADOBE_DEFLATE, COMPRESSION.PACKBITS, COMPRESSION.ZSTD)


class TiffFile(Scan):
    """Pages of one size. A hyperstack's last axis of pages is taken as z."""

    format = formats.TIFF.name
    _tiff: Any = None

    def __init__(self, path: Path) -> None:
        with _strict(), _open(path) as tiff:
            page: Any = tiff.pages.first
            size = page.imagelength, page.imagewidth
            self.mark = Mark.parse(page.software)
            check_size(path, size)
            check_dtype(path, page.dtype)
            self._dtype = page.dtype.newbyteorder(tiff.byteorder)
            self._page_shape = page.shape
            self._shape, self._axes, self._offset = _layout(path, tiff)
            if self._offset is None:
                self._numbers = [n for n, p in enumerate(tiff.pages) if p.shape == page.shape]
            count = math.prod(self._shape) // page.size
            # tifffile saves a stack of three or four slices as the colour planes of one page.
            self._planes = page.shape[0] if tiff.is_shaped and page.axes == "SYX" else 1
            count *= self._planes
            check_size(path, (count, *size))
            if page.compression == COMPRESSION.NONE:
                stored = math.prod(self._shape) * page.bitspersample // 8
                check_length(path, stored, tiff.filehandle.size - page.dataoffsets[0])
            self._channels_first = page.axes == "SYX" and self._planes == 1
            self._tint = JPEG_TINT * (page.compression == COMPRESSION.JPEG)
            self._options = _options(path, tiff, self._axes)
            leading = dict(zip(self._axes, self._shape[: -page.ndim], strict=False))
            if leading.get("C", 1) > 1 and len(leading) > 1:
                raise NotAScanError(path, "a stack with several channels; fdsc needs one")
            depth = self._planes if self._planes > 1 else (1, *self._shape[: -page.ndim])[-1]
            grid = Grid((depth, *size), _spacing(tiff, depth))
        super().__init__(path, [path], [grid] * (count // depth))
        if page.samplesperpixel > 2:
            self.plane(0)  # only the pixels tell grey from colour
            self.close()

    def _page(self, index: int) -> Array:
        """Read one slice, with its channels last."""
        number, plane = divmod(index, self._planes)
        with FILE_ACCESS, reading(self.path, "TIFF file"):
            tiff = self._tiff = self._tiff or _open(self.path)
            first = tiff.pages.first
            if self._offset is None:
                pixels: Array = tiff.pages[self._numbers[number]].asarray()
            else:  # ImageJ lists only the first page of a large stack
                tiff.filehandle.seek(self._offset + number * first.nbytes)
                pixels = tiff.filehandle.read_array(self._dtype, first.size)
        pixels = pixels.reshape(self._page_shape)
        if self._planes > 1:
            return np.asarray(pixels[plane])
        return np.moveaxis(pixels, 0, -1) if self._channels_first else pixels

    def plane(self, index: int) -> Plane:
        return Plane(grey(self.path, self._page(index), self._tint))

    def close(self) -> None:
        super().close()
        with FILE_ACCESS:
            if self._tiff:
                self._tiff.close()
            self._tiff = None

    def saves_as(self, path: Path) -> bool:
        return formats.by_name(path) is formats.TIFF

    def save(self, path: Path, slices: Iterable[Array], derivation: Derivation) -> None:
        def pages() -> Iterator[Array]:
            for index, values in enumerate(slices):
                pixels = self._page(index)
                yield with_grey(pixels, Plane(grey(self.path, pixels, self._tint)).encode(values))

        first = self._page(0)
        shape, options = self._shape, dict(self._options, software=str(self.mark_for(derivation)))
        if self._planes > 1:
            options.update(photometric=PHOTOMETRIC.MINISBLACK, extrasamples=None)
        elif first.ndim == 3:
            shape = (*shape[:-3], *first.shape)
            options.update(planarconfig="contig")
        _write(path, pages(), shape, first.dtype, **options)


open_file = TiffFile


def export(
    path: Path, stored: Iterable[Array], dtype: np.dtype[Any], scan: Scan, mark: Mark
) -> None:
    """Write the pixels and spacing of a scan in another format, for ImageJ where it can be."""
    options: dict[str, Any] = {"photometric": PHOTOMETRIC.MINISBLACK, "software": str(mark)}
    if spacing := scan.spacing:
        options["resolution"] = 10 / spacing[-1], 10 / spacing[-2]
        options["resolutionunit"] = RESUNIT.CENTIMETER
        if dtype.char in "BHhf" and len(spacing) == 3:
            metadata = {"axes": "TZYX"[-len(scan.shape) :], "unit": "mm", "spacing": spacing[0]}
            options.update(imagej=True, metadata=metadata, resolutionunit=RESUNIT.NONE)
            options["resolution"] = 1 / spacing[2], 1 / spacing[1]
    _write(path, stored, scan.shape, dtype, **options)


def _open(path: Path) -> Any:
    return tifffile.TiffFile(path, is_ome=False)  # OME's description may span other files


def _layout(path: Path, tiff: Any) -> tuple[tuple[int, ...], str, int | None]:
    """Return the shape and axes of all pages, and their offset if they are one run of bytes."""
    page, (first, *others) = tiff.pages.first, tiff.series
    if all(other.keyframe.is_reduced for other in others):  # thumbnails, which are dropped
        shape, axes = first.shape, first.axes
        while shape[-1] == 1 and len(shape) > page.ndim:  # a single channel
            shape, axes = shape[:-1], axes[:-1]
        return shape, axes, first.dataoffset
    if any((other.keyframe.shape, other.dtype) != (page.shape, page.dtype) for other in others):
        raise FileError(path, "its pages differ in size or type")
    return (len(tiff.pages), *page.shape), f"Z{page.axes}", None  # appended one by one


def _write(
    path: Path, pages: Iterable[Array], shape: tuple[int, ...], dtype: np.dtype[Any], **options: Any
) -> None:
    big = math.prod(shape) * dtype.itemsize > _CLASSIC_LIMIT and not options.get("imagej")
    tifffile.imwrite(path, iter(pages), shape=shape, dtype=dtype, bigtiff=big, ome=False, **options)


def _options(path: Path, tiff: Any, axes: str) -> dict[str, Any]:
    """Return what makes a new file like this one."""
    page = tiff.pages.first
    photometric = PHOTOMETRIC.RGB if page.photometric == PHOTOMETRIC.YCBCR else page.photometric
    options = {"photometric": photometric, "extrasamples": page.extrasamples or None}
    if photometric == PHOTOMETRIC.PALETTE:
        shades = page.colormap.astype(int)
        if np.ptp(shades, axis=0).any() or np.ptp(np.sign(np.diff(shades[0]))) > 1:
            raise NotAScanError(path, COLOUR)
        options["colormap"] = page.colormap
    elif photometric not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB):
        raise NotAScanError(path, COLOUR)
    if page.compression in _LOSSLESS:
        options["compression"] = page.compression
    if orientation := page.tags.valueof("Orientation"):  # viewers turn the picture by it
        options["extratags"] = [("Orientation", "H", 1, int(orientation), False)]
    resolution = [page.tags.valueof(tag) for tag in ("XResolution", "YResolution")]
    if all(ratio and all(ratio) for ratio in resolution):
        options.update(resolution=resolution, resolutionunit=page.resolutionunit)
    if tiff.is_imagej:
        kept = {k: v for k, v in tiff.imagej_metadata.items() if k not in _IMAGEJ_LAYOUT}
        for key, value in kept.items():
            if key.islower() and isinstance(value, str):  # ImageJ's own escape, as for "µm"
                kept[key] = "".join(c if c.isascii() else f"\\u{ord(c):04X}" for c in value)
        options.update(imagej=True, metadata={**kept, "axes": axes.replace("I", "Z")})
    elif not tiff.is_shaped and page.description:
        options.update(description=page.description.encode(), metadata=None)
    return options


def _spacing(tiff: Any, depth: int) -> tuple[float, ...]:
    """Return the voxel size that ImageJ's fields or a metric resolution give; inches mean print."""
    page, imagej = tiff.pages.first, tiff.imagej_metadata or {}
    metric = {RESUNIT.CENTIMETER: 10.0, RESUNIT.MILLIMETER: 1.0, RESUNIT.MICROMETER: 1e-3}
    unit = _IMAGEJ_UNITS.get(imagej.get("unit", "")) or metric.get(page.resolutionunit)
    if not unit or not all(page.resolution):
        return 0, 0, 0
    across, down = page.resolution
    return (unit * imagej.get("spacing", 0) * (depth > 1), unit / down, unit / across)


@contextmanager
def _strict() -> Iterator[None]:
    """Raise where tifffile only logs an error, and would go on with part of a truncated stack."""
    errors: list[logging.LogRecord] = []

    def note(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR and "TiffTag" not in record.getMessage():
            errors.append(record)
        return False

    with FILE_ACCESS:
        tifffile.logger().addFilter(note)
        try:
            yield
        finally:
            tifffile.logger().removeFilter(note)
    if errors:
        raise EOFError

"""TIFF pictures and stacks, page by page."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC, RESUNIT

from fdsc.io import formats
from fdsc.io.channels import COLOUR, JPEG_TINT, grey_plane
from fdsc.io.errors import FileError, NotAScanError, check_length, check_size, reading
from fdsc.io.geometry import Grid
from fdsc.io.marks import Derivation, Mark
from fdsc.io.plane import Array, Plane, check_dtype
from fdsc.io.scan import Scan
from fdsc.io.tiff import imagej, ome, writer

_METRIC = {RESUNIT.CENTIMETER: 10.0, RESUNIT.MILLIMETER: 1.0, RESUNIT.MICROMETER: 1e-3}
_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)


class TiffFile(Scan):
    """Pages of one size. Outside OME, the last axis of pages is taken as the stack."""

    format = formats.TIFF.name

    def __init__(self, path: Path) -> None:
        with _open(path) as tiff:
            page: Any = tiff.pages.first
            size = page.imagelength, page.imagewidth
            check_size(path, size)
            check_dtype(path, page.dtype)
            _check_grey(path, page)
            _check_last_page(tiff)
            self._dtype, self._page_shape = page.dtype.newbyteorder(tiff.byteorder), page.shape
            self._leading, axes, self._offsets, self._is_plain = _layout(path, tiff)
            # tifffile saves a stack of three or four slices as the colour planes of one page.
            self._planes = page.shape[0] if tiff.is_shaped and page.axes == "SYX" else 1
            count = len(self._offsets) * self._planes
            check_size(path, (count, *size))
            if page.compression == COMPRESSION.NONE:
                stored = len(self._offsets) * page.size * page.bitspersample // 8
                check_length(path, stored, tiff.filehandle.size - page.dataoffsets[0])
            self._channels_first = page.axes == "SYX" and self._planes == 1
            self._tint = JPEG_TINT * (page.compression == COMPRESSION.JPEG)
            self._options = writer.options_like(tiff)
            self._calibration = imagej.calibration(tiff.imagej_metadata or {})
            self.mark = Mark.parse(page.software)
            if page.is_ome:
                grid = self._follow_ome(path, tiff)
            else:
                _check_axes(path, dict(zip(axes, self._leading, strict=True)))
                depth = self._planes if self._planes > 1 else (1, *self._leading)[-1]
                grid = _grid(tiff, (depth, *size), axes[-1:])
        super().__init__(path, [path], [grid] * (count // grid.shape[0]))
        if page.samplesperpixel > 2:
            self.read_plane(0)  # only the pixels tell grey from colour

    def _follow_ome(self, path: Path, tiff: Any) -> Grid:
        page = tiff.pages.first
        xml, count = self._options["description"], len(self._offsets)
        planes = ome.read(path, xml, count, page.samplesperpixel)
        self._offsets = [self._offsets[number] for number in planes.pages]
        self._options["description"] = ome.for_result(xml, count)
        grid = Grid((planes.depth, page.imagelength, page.imagewidth), planes.sizes)
        return grid if grid.spacing or grid.lacks else _grid(tiff, grid.shape, "Z")

    def _page(self, index: int) -> Array:
        """Read one slice, with its channels last."""
        number, plane = divmod(index, self._planes)
        with reading(self.path, "TIFF file"), self.path.open("rb") as stream:
            if self._is_plain:
                stream.seek(self._offsets[number])
                length = math.prod(self._page_shape) * self._dtype.itemsize
                pixels: Array = np.frombuffer(stream.read(length), self._dtype)
            else:
                with _open(stream) as tiff:
                    tiff.filehandle.seek(self._offsets[number])
                    pixels = tifffile.TiffPage(tiff, index=number).asarray(maxworkers=1)
            pixels = pixels.reshape(self._page_shape)
        if self._planes > 1:
            return np.asarray(pixels[plane])
        return np.moveaxis(pixels, 0, -1) if self._channels_first else pixels

    def read_plane(self, index: int) -> Plane:
        slope, intercept = self._calibration
        plane = grey_plane(self.path, self._page(index), self._tint)
        return replace(plane, slope=slope, intercept=intercept)

    def save(self, path: Path, stored: Iterable[Array], derivation: Derivation) -> None:
        shape, options = self._page_shape, dict(self._options)
        if self._planes > 1:
            options.update(photometric=PHOTOMETRIC.MINISBLACK, extrasamples=None)
        elif len(shape) == 3:
            shape = (*shape[1:], shape[0]) if self._channels_first else shape
            options.update(planarconfig="contig")
        mark = self.mark_for(derivation)
        writer.write(path, stored, (*self._leading, *shape), self._dtype, mark, options)


open_file = TiffFile
export = writer.export


def _open(file: Any) -> Any:
    return tifffile.TiffFile(file, is_ome=False)  # OME may link to other files


def _check_grey(path: Path, page: Any) -> None:
    if page.photometric == PHOTOMETRIC.PALETTE:
        shades = page.colormap.astype(int)
        if np.ptp(shades, axis=0).any() or np.ptp(np.sign(np.diff(shades[0]))) > 1:
            raise NotAScanError(path, COLOUR)
    elif page.photometric not in _GREY:
        raise NotAScanError(path, COLOUR)


def _check_last_page(tiff: Any) -> None:
    """Raise where tifffile only logs a broken list of pages, and goes on with part of a stack."""
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    if tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
        raise EOFError


def _check_axes(path: Path, lengths: dict[str, int]) -> None:
    axes = [axis for axis, length in lengths.items() if length > 1]
    if "C" in axes and len(axes) > 1:
        raise NotAScanError(path, "a stack with several channels; fdsc needs one")
    if "Z" in axes[:-1]:
        raise FileError(path, "its slices alternate with another axis; save it in the order TZYX")


def _layout(path: Path, tiff: Any) -> tuple[tuple[int, ...], str, Sequence[int], bool]:
    """Return the lengths and names of the pages' axes, and where each page is.

    That is the offset of its pixels if they are all plain runs of bytes, else that of its tags.
    """
    page, (first, *others) = tiff.pages.first, tiff.series
    if all(other.keyframe.is_reduced for other in others):  # thumbnails, which are dropped
        shape = first.shape
        while shape[-1] == 1 and len(shape) > page.ndim:  # a single channel
            shape = shape[:-1]
        leading, start = shape[: -page.ndim], first.dataoffset
    elif all((other.keyframe.shape, other.dtype) == (page.shape, page.dtype) for other in others):
        leading, start = (len(tiff.pages),), None  # appended one by one
    else:
        raise FileError(path, "its pages differ in size or type")
    axes, count = (
        first.axes[: len(leading)] if not others else "I" * len(leading),
        math.prod(leading),
    )
    if (tiff.imagej_metadata or {}).get("images", count) != count:
        raise EOFError
    if start is not None:  # ImageJ lists only the first page of a large stack
        return leading, axes, range(start, start + count * page.nbytes, page.nbytes), True
    pages = [other.aspage() for other in tiff.pages if other.shape == page.shape]
    if len(pages) != count:
        raise EOFError
    is_plain = all(other.is_final for other in pages)
    return leading, axes, [p.dataoffsets[0] if is_plain else p.offset for p in pages], is_plain


def _grid(tiff: Any, shape: tuple[int, int, int], axis: str) -> Grid:
    """Return the voxel size that ImageJ's fields or a metric resolution give; inches mean print."""
    page, fields = tiff.pages.first, tiff.imagej_metadata or {}
    metric: list[float | None] = [_METRIC.get(page.resolutionunit, math.nan)] * 3
    units = imagej.units(fields) if "unit" in fields else metric
    across, down = (dots or math.nan for dots in page.resolution)
    lengths = imagej.slice_step(fields, axis), 1 / down, 1 / across
    sizes = tuple(length * (unit or 1) for length, unit in zip(lengths, units, strict=True))
    return Grid(shape, sizes, has_unit=None not in units)

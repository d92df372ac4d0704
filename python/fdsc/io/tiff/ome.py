"""OME-TIFF's XML: which page is which plane, and the size of a voxel."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from fdsc.io.errors import FileError
from fdsc.io.geometry import millimetres

_TIFF_DATA = re.compile(rb"<((?:\w+:)?TiffData)\b[^>]*?(?:/>|>.*?</\1\s*>)", re.DOTALL)


@dataclass(frozen=True)
class Planes:
    """The planes of an OME image. Each time and each channel is a stack."""

    pages: list[int]  # stack by stack
    depth: int
    sizes: tuple[float, ...]


def read(path: Path, xml: bytes, count: int, samples: int) -> Planes:
    """Interpret the description of a file of `count` pages, each with some `samples` a pixel."""
    root = ElementTree.fromstring(xml)
    images = root.findall("{*}Image/{*}Pixels")
    if len(images) > 1:
        raise FileError(path, "holds several OME images; save each as a file of its own")
    own = root.get("UUID")
    if not images or any(
        name.text != own if own else name.get("FileName", path.name) != path.name
        for name in images[0].iterfind("{*}TiffData/{*}UUID")
    ):
        raise FileError(path, "is one file of an OME-TIFF set; save the image as a single file")
    (pixels,) = images
    length = {axis: int(pixels.get(f"Size{axis}", 1)) for axis in "TCZ"}
    length["C"] = max(length["C"] // samples, 1)
    if (planes := math.prod(length.values())) != count:
        raise FileError(path, f"truncated or edited: {count} pages for {planes} OME planes")
    order = pixels.get("DimensionOrder", "XYZCT")[:1:-1]  # the slowest first
    shape, pages = [length[axis] for axis in order], np.arange(count)
    for data in pixels.iterfind("{*}TiffData"):
        first = np.ravel_multi_index([int(data.get(f"First{axis}", 0)) for axis in order], shape)
        run = pages[first:][: int(data.get("PlaneCount", 1 if "IFD" in data.attrib else count))]
        run[:] = int(data.get("IFD", 0)) + np.arange(len(run))
    if not np.array_equal(np.sort(pages), np.arange(count)):
        raise FileError(path, "its OME description does not give each plane a page")
    sizes = tuple(
        float(pixels.get(f"PhysicalSize{axis}", "nan"))
        * (millimetres(pixels.get(f"PhysicalSize{axis}Unit", "um")) or math.nan)
        for axis in "ZYX"
    )
    by_stack = pages.reshape(shape).transpose([order.index(axis) for axis in "TCZ"])
    return Planes(by_stack.ravel().tolist(), length["Z"], sizes)


def for_result(xml: bytes, count: int) -> bytes:
    """Describe another file, whose pages come stack by stack, and keep all the rest."""
    entries = iter([b' IFD="0" PlaneCount="%d"/>' % count])

    def only_one(entry: re.Match[bytes]) -> bytes:
        return b"".join(b"<" + entry[1] + attributes for attributes in entries)

    xml = re.sub(
        rb"(\sDimensionOrder\s*=\s*.)XY[ZCT]{3}", rb"\1XYZCT", _TIFF_DATA.sub(only_one, xml)
    )
    return re.sub(rb"""(<(?:\w+:)?OME\b[^>]*?)\sUUID\s*=\s*["'][^"']*["']""", rb"\1", xml, count=1)

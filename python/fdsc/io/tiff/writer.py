"""Writing TIFF: like a source, or from another format."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, DATATYPE, PHOTOMETRIC, RESUNIT

from fdsc.io.marks import Mark
from fdsc.io.plane import Array
from fdsc.io.scan import Scan

_CLASSIC_LIMIT = 2**32 - 2**26  # bytes of pixels beyond which a file must be BigTIFF
_LOSSLESS = ("LZW", "ADOBE_DEFLATE", "DEFLATE", "PACKBITS", "LZMA", "ZSTD", "PNG")
_DESCRIPTION, _ORIENTATION, _SOFTWARE = 270, 274, 305
# Besides text. Other tags lay out the source's pixels, or may point into its bytes.
_KEPT_TAGS = ("XPosition", "YPosition", "XMP", "InterColorProfile", "CZ_SEM", "IJMetadata")


def _stored_text(tag: Any) -> bytes:
    return bytes(tag.astuple()[3]).rstrip(b"\0")


def options_like(tiff: Any) -> dict[str, Any]:
    """Return what makes a new file like this one."""
    page = tiff.pages.first
    options = {
        "byteorder": tiff.byteorder,
        "photometric": PHOTOMETRIC.RGB
        if page.photometric == PHOTOMETRIC.YCBCR
        else page.photometric,
        "extrasamples": page.extrasamples or None,
        "colormap": page.colormap,
        "metadata": None,
        "extratags": [
            tag.astuple()
            for tag in page.tags.values()
            if tag.code not in (_DESCRIPTION, _SOFTWARE)
            and (tag.dtype == DATATYPE.ASCII or tag.name.startswith(_KEPT_TAGS))
        ],
    }
    if page.compression in (COMPRESSION[name] for name in _LOSSLESS):
        options["compression"] = page.compression
        options["predictor"] = page.predictor != 1
    if orientation := page.tags.valueof(_ORIENTATION):  # viewers turn each page by it
        options["extratags"].append((_ORIENTATION, "H", 1, int(orientation), False))
    resolution = [page.tags.valueof(tag) for tag in ("XResolution", "YResolution")]
    if all(ratio and all(ratio) for ratio in resolution):
        options.update(resolution=resolution, resolutionunit=page.resolutionunit)
    if page.software and not Mark.parse(page.software):
        options["software"] = _stored_text(page.tags[_SOFTWARE])
    texts = [_stored_text(tag) for tag in page.tags.getall(_DESCRIPTION, [])]
    if tiff.is_shaped:  # tifffile's own description, which it writes anew from the shape
        fields = tiff.shaped_metadata[0] if tiff.shaped_metadata else {}
        options["metadata"] = {k: v for k, v in fields.items() if k not in ("shape", "truncated")}
        texts = [text for text in texts if text != page.shaped_description.encode()]
    return options | {"description": texts[0] if texts else None}


def write(
    path: Path,
    pages: Iterable[Array],
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    mark: Mark,
    options: dict[str, Any],
) -> None:
    """Write pages as they come, with tifffile's `options`."""
    software = b", after ".join(filter(None, [str(mark).encode(), options.get("software")]))
    options = {"ome": False, **options, "shape": shape, "dtype": dtype, "software": software}
    data: Iterable[Any] = pages
    if "compression" not in options:  # NumPy, which would write arrays, hides why a write failed
        stored = dtype.newbyteorder(options.get("byteorder", "="))
        data = (page.astype(stored, copy=False).tobytes() for page in pages)
    big = math.prod(shape) * dtype.itemsize > _CLASSIC_LIMIT
    description = options.get("description") or b""
    # ImageJ reads no BigTIFF. It lists only the first page of a large stack instead.
    relisted = big and description.startswith(b"ImageJ=") and "compression" not in options
    if relisted:
        options |= {"imagej": True, "description": None, "metadata": {}}
    options |= {"truncate": big} if options.get("imagej") else {"bigtiff": big}
    tifffile.imwrite(path, iter(data), **options)
    if relisted:
        tifffile.tiffcomment(path, description)


def export(
    path: Path, stored: Iterable[Array], dtype: np.dtype[Any], scan: Scan, mark: Mark
) -> None:
    """Write the pixels and spacing of a scan in another format, for ImageJ where it can be."""
    options: dict[str, Any] = {"photometric": PHOTOMETRIC.MINISBLACK}
    has_unit, axes = scan.grids[0].has_unit, "TZYX"[-len(scan.shape) :]
    if spacing := scan.spacing:
        *step, height, width = spacing
        options |= {"resolution": (1 / width, 1 / height), "resolutionunit": RESUNIT.NONE}
        if dtype.char in "BHhf" and (step or (not has_unit and len(axes) == 2)):
            fields = {"axes": axes, "unit": "mm" if has_unit else "unit"}
            options |= {"imagej": True, "metadata": fields | ({"spacing": step[0]} if step else {})}
        elif has_unit:
            per_centimetre = 10 / width, 10 / height
            options |= {"resolution": per_centimetre, "resolutionunit": RESUNIT.CENTIMETER}
            if step and dtype.name not in ("int64", "uint64"):
                sizes = {f"PhysicalSize{a}": 1000 * s for a, s in zip("ZYX", spacing, strict=True)}
                options |= {"ome": True, "metadata": {"axes": axes, **sizes}}
    write(path, stored, scan.shape, dtype, mark, options)

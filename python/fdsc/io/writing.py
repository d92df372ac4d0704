"""Write a result in its source's format, or in the one that the output's name asks for."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from fdsc._gate import wrong_kind
from fdsc.io import formats
from fdsc.io.errors import FileError
from fdsc.io.marks import Derivation
from fdsc.io.output import Result
from fdsc.io.plane import Array
from fdsc.io.scan import Scan

_VOLUMES = (formats.NIFTI, formats.METAIMAGE, formats.NRRD)


def write(
    path: str | os.PathLike[str],
    values: Array | Iterable[Array],
    like: Scan,
    *,
    description: str = "Processed with fdsc",
    label: str = "denoised",
    overwrite: bool = False,
) -> None:
    """Write `values` with the format, header, pixel type and padding of a scan.

    Parameters
    ----------
    path : path
        A folder if `like` is a folder of slices, else a file. The extension of another format
        converts to it. The result appears only when it is whole.
    values : ndarray or iterable of ndarray
        An array of ``like.shape``, or its 2-D slices in order, which are written as they come.
    like : Scan
        The source. Its files are never overwritten.
    description : str
        How the result was made: DICOM's DerivationDescription.
    label : str
        A word or two that are added to DICOM's SeriesDescription.
    overwrite : bool
        Replace an earlier result of `like`. No other image is ever replaced, but for a ``.npy``
        file, which cannot say whose it is.

    Raises
    ------
    FileError
        If `path` is taken, or its format cannot hold the scan.
    """
    check_format(Path(path), like)
    if isinstance(values, np.ndarray):
        values = values.reshape(-1, *values.shape[-2:])
    result = Result(
        Path(path), scan=like, overwrite=overwrite, sources=like.files, inputs=[like.path]
    )
    with result.staged() as staged:
        save(staged, values, like, Derivation(description, label))


def check_format(path: Path, scan: Scan) -> None:
    """Refuse, before any work, an output whose format cannot hold `scan`."""
    if path.is_file() if scan.is_folder and scan.saves_as(path) else path.is_dir():
        raise wrong_kind(path)
    if scan.saves_as(path):
        return
    target = formats.by_name(path)
    if target is None or target not in formats.WRITABLE:
        choices = ", ".join(
            f.suffixes[0] for f in formats.WRITABLE if f is not formats.PNG or len(scan) == 1
        )
        raise FileError(path, f"{scan.format} cannot be written under this name; use {choices}")
    shape = scan.shape
    if target in _VOLUMES:
        scan.volume_grid()
    if target is formats.PNG and (len(shape) > 2 or _exported_dtype(scan).char not in "BH"):
        raise FileError(path, "PNG holds one slice of unsigned 8 or 16-bit values; use .tif")


def remarks(path: Path, scan: Scan) -> Iterator[str]:
    """Say what the result at `path` does not show of itself."""
    if scan.gap:
        yield scan.gap
    if not scan.saves_as(path) and formats.by_name(path) in _VOLUMES:
        grid = scan.volume_grid()
        if grid.spacing is None or not grid.has_unit:
            yield "its spacing in mm is unknown, so the result has no unit; see --spacing"


def save(path: Path, slices: Iterable[Array], scan: Scan, derivation: Derivation) -> None:
    """Write `slices` straight to `path`, which has passed `check_format`."""
    slices = _checked(slices, scan)
    if scan.saves_as(path):
        scan.save(path, slices, derivation)
    elif target := formats.by_name(path):
        dtype, mark = _exported_dtype(scan), scan.mark_for(derivation)
        target.load().export(path, _exported(slices, scan, dtype), dtype, scan, mark)


def _checked(slices: Iterable[Array], scan: Scan) -> Iterator[Array]:
    shapes = (grid.shape[1:] for grid in scan.grids for _ in range(grid.shape[0]))
    remaining = iter(slices)
    for index, shape in enumerate(shapes, start=1):
        values = np.asarray(next(remaining, ()))
        if values.shape != shape or (index == len(scan) and next(remaining, None) is not None):
            cause = f"the values to write must be {len(scan)} slices of shape {shape}"
            found = f", not {values.shape}" if values.size and values.shape != shape else ""
            raise FileError(scan.path, cause + found)
        yield values


def _exported_dtype(scan: Scan) -> np.dtype[np.generic]:
    """Keep the pixel type where stored values are the real ones; else use a float."""
    plane = scan.plane(0)
    rescaled = scan.format == formats.DICOM.name or (plane.slope, plane.intercept) != (1, 0)
    pixels = plane.rescaled() if rescaled or plane.stored.dtype.kind == "f" else plane.stored
    return pixels.dtype.newbyteorder("=")


def _exported(slices: Iterable[Array], scan: Scan, dtype: np.dtype[np.generic]) -> Iterator[Array]:
    for index, values in enumerate(slices):
        plane = scan.plane(index)
        if dtype.kind == "f":
            real = np.isfinite(values) & np.isfinite(plane.values())
            yield np.where(real, values, plane.rescaled()).astype(dtype)
        else:
            yield plane.encode(values).astype(dtype)

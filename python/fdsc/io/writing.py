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
from fdsc.io.plane import Array, Plane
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
    """Write new values with the format, header, pixel type and padding of a scan.

    Values are rounded and clamped to what the pixel type can hold, and the source's pixel is kept
    wherever a value is NaN. The result appears under its name only when it is whole.

    Parameters
    ----------
    path : str or path-like
        Name a folder if `like` is a folder of slices, and otherwise a file. The extension of
        another format, such as ``.nii.gz``, converts to that format.
    values : ndarray or iterable of ndarray
        Give an array of shape ``like.shape`` in real units, or its 2-D slices in order. Slices
        are written as they come, so they need not all fit in memory.
    like : Scan
        This is the scan that the values were made from. Its files are never overwritten.
    description : str, optional
        This says how the result was made, and becomes DICOM's DerivationDescription.
    label : str, optional
        These few words are added to DICOM's SeriesDescription. If they start with "denoised",
        "simulated" or "unchanged", the result's `Mark` has that kind, and otherwise "processed".
    overwrite : bool, optional
        If true, an earlier result of `like` is replaced. No other image is ever replaced, except
        a ``.npy`` file, which has no room for a mark.

    Raises
    ------
    FileError
        If `path` is taken, its format cannot hold the scan, or `values` has the wrong shape.

    Examples
    --------
    >>> import numpy as np
    >>> import fdsc.io
    >>> np.save("raw.npy", np.zeros((2, 8, 8), np.int16))
    >>> scan = fdsc.io.read("raw.npy")
    >>> fdsc.io.write("shifted.nrrd", scan.values + 9.7, like=scan, label="shifted")
    >>> float(fdsc.io.read("shifted.nrrd").values.max())
    10.0
    """
    if not isinstance(like, Scan):
        raise TypeError(f"like must be a Scan from fdsc.io.read, not {type(like).__name__}")
    check_format(Path(path), like)
    if isinstance(values, np.ndarray):
        stacked = [length for length in values.shape[:-2] if length > 1]
        if len(stacked) > 1 and stacked != list(like.shape[:-2]):  # as with z and t swapped
            cause = f"the values to write must have shape {like.shape}, not {values.shape}"
            raise FileError(like.path, cause)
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
    pairs = _beside_their_sources(slices, scan)
    if scan.saves_as(path):
        stored = (plane.with_channels(plane.encode(values)) for values, plane in pairs)
        scan.save(path, stored, derivation)
    elif target := formats.by_name(path):
        dtype, mark = _exported_dtype(scan), scan.mark_for(derivation)
        target.load().export(path, _exported(pairs, scan, dtype), dtype, scan, mark)


def _beside_their_sources(slices: Iterable[Array], scan: Scan) -> Iterator[tuple[Array, Plane]]:
    shapes = (grid.shape[1:] for grid in scan.grids for _ in range(grid.shape[0]))
    remaining = iter(slices)
    for index, shape in enumerate(shapes, start=1):
        values = np.asarray(next(remaining, ()))
        if values.shape != shape or (index == len(scan) and next(remaining, None) is not None):
            cause = f"the values to write must be {len(scan)} slices of shape {shape}"
            found = f", not {values.shape}" if values.size and values.shape != shape else ""
            raise FileError(scan.path, cause + found)
        yield values, scan.plane(index - 1, keep=False)


def _exported_dtype(scan: Scan, plane: Plane | None = None) -> np.dtype[np.generic]:
    """Keep an integer type where stored values are the real ones; else use a float."""
    plane = plane or scan.plane(0)
    rescaled = scan.format == formats.DICOM.name or (plane.slope, plane.intercept) != (1, 0)
    if rescaled or plane.stored.dtype.kind == "f":
        return np.dtype(np.float32 if plane.float_type == np.float32 else np.float64)
    return plane.stored.dtype.newbyteorder("=")


def _exported(
    pairs: Iterable[tuple[Array, Plane]], scan: Scan, dtype: np.dtype[np.generic]
) -> Iterator[Array]:
    for values, plane in pairs:
        if not np.can_cast(own := _exported_dtype(scan, plane), dtype):
            cause = f"its slices differ in pixel type ({dtype} and {own}), so they form no volume"
            raise FileError(scan.path, f"{cause}; keep its format")
        if dtype.kind == "f":
            real = np.isfinite(values) & np.isfinite(plane.values())
            yield np.where(real, values, plane.rescaled()).astype(dtype, copy=False)
        else:
            yield plane.encode(values).astype(dtype, copy=False)

"""Find the scans in a file or a tree of folders, holding only a few folders' headers at once."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard

from fdsc.io import formats
from fdsc.io.errors import FileError, NotAScanError, reading
from fdsc.io.output import STAGING_PREFIX
from fdsc.io.scan import Scan

if TYPE_CHECKING:
    from fdsc.io.dicom.series import DicomSeries

JOURNAL = ".fdsc-journal"
OPEN_SERIES = 32  # how many series wait for more slices in later folders; trades memory for reach

Finding = Scan | FileError
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@dataclass(frozen=True)
class Folder:
    """The files directly in one folder."""

    path: Path
    names: list[str]
    is_leaf: bool = True
    on_disc: bool = False  # at or below a DICOMDIR
    error: str = ""


def read(path: str | os.PathLike[str]) -> Scan:
    """Open the one scan in a file or a folder.

    Parameters
    ----------
    path : path
        DICOM, NIfTI, MetaImage, NRRD, TIFF, PNG, JPEG or ``.npy``; or a folder that holds one
        DICOM series or one set of numbered pictures.

    Returns
    -------
    Scan
        Its pixels are read when they are used.

    Raises
    ------
    FileError
        If a file is damaged, or there is not exactly one scan. See `find` for several.
    """
    first, *others = read_all(Path(path))
    if others:
        raise FileError(Path(path), f"holds {len(others) + 1} scans, not one; see `fdsc info`")
    return first


def read_all(path: Path) -> list[Scan]:
    """Open every scan in `path`: at least one, and none damaged."""
    scans, skipped = [], []
    for finding in find(path):
        if isinstance(finding, Scan):
            scans.append(finding)
        elif isinstance(finding, NotAScanError):
            skipped.append(finding)
        else:
            raise finding
    if not scans:
        raise skipped[0] if len(skipped) == 1 else nothing_found(path)
    return scans


def nothing_found(path: Path) -> FileError:
    """Return the error for a folder without a scan."""
    return FileError(path, "holds no CT image")


def find(path: str | os.PathLike[str]) -> Iterator[Finding]:
    """Search a file or a tree of folders, reading headers only.

    Yields
    ------
    Scan or FileError
        Each scan; a `NotAScanError` for each file that is something else, with the reason; and
        a `FileError` for each that is damaged.
    """
    for finding, _ in search(Path(path)):
        yield finding.error if isinstance(finding, Scan) and finding.error else finding


def search(root: Path, mapper: Mapper = map) -> Iterator[tuple[Finding, bool]]:
    """Yield each finding, and whether it is the only scan at or below its path.

    `mapper` is an ordered, lazy ``map`` that may read the folders' headers elsewhere.
    """
    root.stat()
    if not root.is_dir():
        yield _open_alone(root), True
        return
    waiting: list[tuple[DicomSeries, bool]] = []
    for is_leaf, findings in mapper(_survey, walk(root)):
        alone = is_leaf and sum(isinstance(finding, Scan) for finding in findings) == 1
        earlier, fresh = waiting, []
        for finding in findings:
            if not _is_dicom(finding):
                yield finding, alone
            elif start := next((e for e in earlier if e[0].is_continued_by(finding)), None):
                earlier.remove(start)
                fresh.append((start[0].joined(finding), False))
            else:
                fresh.append((finding, alone))
        yield from earlier[:-OPEN_SERIES]
        waiting = earlier[-OPEN_SERIES:] + fresh
    yield from waiting


def _is_dicom(finding: Finding) -> TypeGuard["DicomSeries"]:
    return isinstance(finding, Scan) and finding.format == formats.DICOM.name


def natural_order(name: str) -> list[str | int]:
    """Return a sort key that puts ``2`` before ``10``."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))]


def walk(path: Path, on_disc: bool = False, above: tuple[Path, ...] = ()) -> Iterator[Folder]:
    """List `path` and the folders below it. Links are followed, except in a circle."""
    real = path.resolve()
    if any(ancestor.is_relative_to(real) for ancestor in above):
        return
    names: list[str] = []
    folders: list[str] = []
    try:
        with os.scandir(path) as entries:
            for entry in entries:
                if not entry.name.startswith((STAGING_PREFIX, JOURNAL)):
                    (folders if entry.is_dir() else names).append(entry.name)
    except OSError as error:
        yield Folder(path, [], error=error.strerror or "cannot be listed")
        return
    on_disc = on_disc or any(name.upper() == "DICOMDIR" for name in names)
    if names:
        yield Folder(path, sorted(names, key=natural_order), not folders, on_disc)
    for name in sorted(folders, key=natural_order):
        yield from walk(path / name, on_disc, (*above, real))


def _open(path: Path) -> tuple[formats.Format | None, Any]:
    """Return a file's format, and its scan, its DICOM header or its error."""
    format = None
    try:
        with reading(path, "file"):
            format = formats.identify(path)
        module = format.load()
        with reading(path, f"{format.name} file"):
            return format, module.open_file(path)
    except FileError as error:
        return format, error.with_traceback(None)


def _open_alone(path: Path) -> Finding:
    format, opened = _open(path)
    if format is formats.DICOM and not isinstance(opened, FileError):
        from fdsc.io.dicom.series import DicomSeries

        return DicomSeries(path, [opened])
    finding: Finding = opened
    return finding


def _survey(folder: Folder) -> tuple[bool, list[Finding]]:
    """Read the headers in one folder, and gather its files into scans."""
    findings: list[Finding] = [FileError(folder.path, folder.error)] if folder.error else []
    headers, pictures, unread = [], [], []
    for name in folder.names:
        format, opened = _open(folder.path / name)
        if format in formats.PICTURES:
            pictures.append(opened)
        elif format is formats.DICOM and not isinstance(opened, FileError):
            headers.append(opened)
        elif format is None or (format is formats.DICOM and not isinstance(opened, NotAScanError)):
            unread.append(opened)
        else:
            findings.append(opened)
    if headers:
        from fdsc.io.dicom.series import gather_series

        findings += gather_series(folder.path, headers, unread)
    else:
        findings += unread
    if headers or folder.on_disc:  # a viewer's icons and previews
        findings += [NotAScanError(p.path, "a picture among DICOM files") for p in pictures]
    elif pictures:
        from fdsc.io.numbered import gather_slices

        findings += gather_slices(folder.path, pictures)
    data_files = {file for scan in findings if isinstance(scan, Scan) for file in scan.files}
    return folder.is_leaf, [f for f in findings if isinstance(f, Scan) or f.path not in data_files]

"""Find the scans in a file or a tree of folders, holding only a few folders' headers at once."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard

from fdsc.io import formats
from fdsc.io.errors import FileError, NotAScanError
from fdsc.io.scan import Scan
from fdsc.io.survey import Finding, open_alone, survey
from fdsc.io.walk import Folder, walk

if TYPE_CHECKING:
    from fdsc.io.dicom.series import DicomSeries

OPEN_SERIES = 32  # how many series wait for more slices in later folders; trades memory for reach

# An ordered, lazy ``map`` that may run elsewhere. For an item that kills whatever works on it, the
# third argument makes a stand-in result from the item and the cause.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any], Callable[[Any, str], Any]], Iterator[Any]]


@dataclass(frozen=True)
class Found:
    """A scan, or the error of what is none."""

    finding: Finding
    alone: bool  # no other scan lies at or below its folder
    files: int  # how many it stands for

    @property
    def verdict(self) -> Finding:
        """The scan if it can be read, and else the error."""
        finding = self.finding
        return finding.error if isinstance(finding, Scan) and finding.error else finding


def map_here(
    function: Callable[[Any], Any], items: Iterable[Any], if_killed: Callable[[Any, str], Any]
) -> Iterator[Any]:
    """The `Mapper` that stays in this process."""
    return map(function, items)


def read(path: str | os.PathLike[str]) -> Scan:
    """Open the one scan in a file or a folder.

    Only headers are read now. The pixels are read when they are used.

    Parameters
    ----------
    path : str or path-like
        Name a DICOM, NIfTI, MetaImage, NRRD, TIFF, PNG, BMP, JPEG or ``.npy`` file, or a folder
        that holds one DICOM series or one set of numbered pictures.

    Returns
    -------
    Scan
        The scan gives its pixels as `Scan.values`, and its voxel size as `Scan.spacing`.

    Raises
    ------
    FileError
        If a file is damaged, or if there is not exactly one scan. Use `find` for several.
    FileNotFoundError
        If `path` does not exist.

    Examples
    --------
    >>> import numpy as np
    >>> import fdsc.io
    >>> np.save("volume.npy", np.full((3, 8, 8), -1000, np.int16))
    >>> scan = fdsc.io.read("volume.npy")
    >>> scan.shape, float(scan.values.mean())
    ((3, 8, 8), -1000.0)
    """
    first, *others = only_scans(Path(path), find(path))
    if others:
        raise FileError(Path(path), f"holds {len(others) + 1} scans, not one; see `fdsc info`")
    return first


def only_scans(path: Path, findings: Iterable[Finding]) -> list[Scan]:
    """Return the scans that were found in `path`: at least one, and none damaged."""
    scans, skipped = [], []
    for finding in findings:
        if isinstance(finding, Scan):
            finding.close()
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
    return FileError(path, "holds no CT image to work on")


def find(path: str | os.PathLike[str]) -> Iterator[Finding]:
    """Find all the scans in a file or a tree of folders, without reading their pixels.

    A file that cannot be used does not stop the search, because its error is yielded and not
    raised. Unlike the command, this also yields label maps and fdsc's own results as scans.

    Parameters
    ----------
    path : str or path-like
        The search covers this file, or this folder and all the folders below it.

    Yields
    ------
    Scan or FileError
        Each scan is yielded once. A file that is something else gives a `NotAScanError` with the
        reason, and a damaged one gives a plain `FileError`.

    Examples
    --------
    >>> from pathlib import Path
    >>> import numpy as np
    >>> import fdsc.io
    >>> Path("study").mkdir()
    >>> np.save("study/head.npy", np.zeros((3, 8, 8), np.int16))
    >>> _ = Path("study/notes.txt").write_text("120 kV")
    >>> [s.path.name for s in fdsc.io.find("study") if isinstance(s, fdsc.io.Scan)]
    ['head.npy']
    """
    for found in search(Path(path)):
        if isinstance(found.finding, Scan):
            found.finding.close()  # a program may keep thousands
        yield found.verdict


def search(root: Path, mapper: Mapper = map_here) -> Iterator[Found]:
    """Yield all that `root` holds. A series whose files lie in several folders comes as one."""
    root.stat()
    if not root.is_dir():
        yield _found(open_alone(root)[1], alone=True)
        return
    waiting: list[tuple[DicomSeries, bool]] = []
    for is_leaf, findings in mapper(_survey, walk(root), _unsurveyed):
        alone = is_leaf and sum(isinstance(finding, Scan) for finding in findings) == 1
        earlier, fresh = waiting, []
        for series, _ in earlier:  # only the latest folder's files stay parsed
            series.close()
        for finding in findings:
            if not _is_dicom(finding):
                yield _found(finding, alone)
            elif start := next((e for e in earlier if e[0].is_continued_by(finding)), None):
                earlier.remove(start)
                fresh.append((start[0].joined(finding), False))
            else:
                fresh.append((finding, alone))
        yield from (_found(*series) for series in earlier[:-OPEN_SERIES])
        waiting = earlier[-OPEN_SERIES:] + fresh
    yield from (_found(*series) for series in waiting)


def _found(finding: Finding, alone: bool) -> Found:
    return Found(finding, alone, len(finding.files) if isinstance(finding, Scan) else 1)


def _survey(folder: Folder) -> tuple[bool, list[Finding]]:
    return folder.is_leaf, survey(folder)


def _unsurveyed(folder: Folder, cause: str) -> tuple[bool, list[Finding]]:
    return _survey(replace(folder, names=[], error=cause))


def _is_dicom(finding: Finding) -> TypeGuard[DicomSeries]:
    return isinstance(finding, Scan) and finding.format == formats.DICOM.name

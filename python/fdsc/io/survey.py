"""Read the headers in one folder, and gather its files into scans."""

import errno
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from fdsc.io import formats
from fdsc.io.errors import FileError, NotAScanError, reading
from fdsc.io.scan import Scan
from fdsc.io.walk import Folder, natural_order

Finding = Scan | FileError

KEPT_HEADERS = 1024  # of DICOM files in a folder, at about 30 kB each; the rest are parsed twice
_ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz", ".7z", ".rar", ".dcm.gz")


def open_alone(path: Path) -> tuple[formats.Format | None, Finding]:
    """Return the format of one file, if that is known, and its scan or its error."""
    format, opened = _open(path)
    if format is formats.DICOM and not isinstance(opened, FileError):
        from fdsc.io.dicom.series import DicomSeries

        opened = DicomSeries(path, [opened])
    return format, opened


def survey(folder: Folder) -> list[Finding]:
    """Return the scans in `folder`, and an error for each file that is part of none."""
    findings: list[Finding] = [FileError(folder.path, folder.error)] if folder.error else []
    headers: list[Any] = []
    pictures, unread = [], []
    for name in folder.names:
        format, opened = _open(folder.path / name)
        if format in formats.PICTURES:
            pictures.append(opened)
        elif format is formats.DICOM and not isinstance(opened, FileError):
            headers.append(opened if len(headers) < KEPT_HEADERS else replace(opened, dataset=None))
        elif format is None or (format is formats.DICOM and not isinstance(opened, NotAScanError)):
            unread.append(opened)
        else:
            findings.append(opened)
    if headers:
        from fdsc.io.dicom.series import gather_series

        findings += _blame(list(gather_series(folder.path, headers)), unread)
    else:
        # A picture that cannot even be recognised still belongs to the stack of its name.
        pictures += [error for error in unread if formats.by_name(error.path) in formats.PICTURES]
        pictures.sort(key=lambda picture: natural_order(picture.path.name))
        findings += [e for e in unread if formats.by_name(e.path) not in formats.PICTURES]
    if headers or folder.on_disc:  # a viewer's icons and previews
        findings += [NotAScanError(p.path, "a picture among DICOM files") for p in pictures]
    elif pictures:
        from fdsc.io.numbered import gather_slices

        findings += gather_slices(folder.path, pictures)
    data_files = {file for scan in findings if isinstance(scan, Scan) for file in scan.files}
    return [f for f in findings if isinstance(f, Scan) or f.path not in data_files]


def name_pattern(file: Path) -> str:
    """Return what the names of numbered files have in common."""
    return re.sub(r"[0-9]+", "0", file.name)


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
        if error.cause == os.strerror(errno.ELOOP):
            return format, NotAScanError(path, "a link that leads in a circle")
        if isinstance(error, NotAScanError) and path.name.lower().endswith(_ARCHIVES):
            return format, NotAScanError(path, "an archive; unpack it first")
        return format, error.with_traceback(None)


def _blame(findings: list[Finding], unread: list[FileError]) -> list[Finding]:
    """Fail each series that an unreadable file may be a slice of, so that none has a hole."""
    series = [finding for finding in findings if isinstance(finding, Scan)]
    patterns = {scan: set(map(name_pattern, scan.files)) for scan in series if unread}
    others: list[Finding] = []
    for error in unread:
        if sound := [scan for scan in _owners(error, patterns) if not scan.error]:
            is_unknown = isinstance(error, NotAScanError)
            cause = "damaged or truncated DICOM file" if is_unknown else error.cause
            for scan in sound:
                scan.error = FileError(error.path, f"{cause}; {scan.gap}" if scan.gap else cause)
        else:
            others.append(error)
    return others + findings


def _owners(error: FileError, patterns: dict[Scan, set[str]]) -> list[Scan]:
    """Return the series whose files are named most like this one, or those of them with a gap."""
    file = error.path
    owners = [scan for scan in patterns if name_pattern(file) in patterns[scan]]
    if len(owners) != 1 and not file.name.startswith("."):
        is_dicom = formats.by_name(file) is formats.DICOM
        kin = [scan for scan in patterns if is_dicom or scan.files[0].suffix == file.suffix]
        if owners or not isinstance(error, NotAScanError):
            return [scan for scan in kin if scan.gap] or owners or kin
        if kin and _is_blank(file):  # or else it is a marker, such as "DONE"
            as_long = [scan for scan in kin if len(scan.files[0].name) == len(file.name)]
            return [scan for scan in kin if scan.gap] or as_long
    return owners


def _is_blank(file: Path) -> bool:
    """Tell whether a file holds no more than DICOM's preamble, as when a copy is cut short."""
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return b"DICM".startswith(stream.read(132).lstrip(b"\0"))

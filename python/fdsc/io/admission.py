"""The one step that admits a scan to denoising, or skips or fails it with the reason."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from fdsc._gate import PreviewFile
from fdsc._permissions import real_path, real_paths
from fdsc.io import formats
from fdsc.io.errors import FileError, NotAScanError, failure
from fdsc.io.marks import Kind
from fdsc.io.plane import Array
from fdsc.io.scan import Scan
from fdsc.io.search import Found, Mapper, map_here, search
from fdsc.io.walk import JOURNAL

FEW_LABELS = 4  # so few values in a slice are labels, however thin their regions
REGION_WIDTH = 3  # pixels; noise and blurred edges change their value sooner than that


def admit(root: Path, mapper: Mapper = map_here, *, digests: bool = False) -> Iterator[Found]:
    """Search `root`, and judge each scan. One that fails is yielded with its `error` set.

    With `digests`, each admitted scan's digest is taken too, wherever `mapper` runs.
    """
    judge = partial(_judge, root, digests)
    return mapper(judge, _distinct(_aliases_last(search(root, mapper), root)), _failed)


def _aliases_last(findings: Iterator[Found], root: Path) -> Iterator[Found]:
    """Hold back each scan whose files are links to visible files in the same tree."""
    aliases, tree = [], real_path(root)
    for found in findings:
        if isinstance(scan := found.finding, Scan) and scan.files[0].is_symlink():
            target = real_path(scan.files[0])
            below = target.parts[len(tree.parts) :]
            if target.is_relative_to(tree) and not any(name.startswith(".") for name in below):
                aliases.append(found)
                continue
        yield found
    yield from aliases


def _distinct(findings: Iterator[Found]) -> Iterator[Found]:
    """Skip a scan whose files, by way of links, are those of an earlier one."""
    first: dict[bytes, str] = {}
    for found in findings:
        if isinstance(scan := found.finding, Scan):
            files = sorted(map(os.fsencode, real_paths(scan.files)))
            key = hashlib.sha256(b"\0".join(files)).digest()
            if key in first:
                found = _skipped(found, f"the same files as {first[key]}")
            first.setdefault(key, str(scan.path))
        yield found


def _judge(root: Path, digests: bool, found: Found) -> Found:
    scan = found.finding
    if not isinstance(scan, Scan):
        return found
    try:
        if reason := scan.not_ct or _why_not_again(scan, root, found.alone):
            return _skipped(found, reason)
        if scan.error:
            return found
        if _holds_labels(scan):
            return _skipped(found, "a label map")
        if digests:
            _ = scan.digest
    except Exception as error:  # one bad scan must not stop the rest
        scan.error = failure(scan.path, error)
    return found


def _skipped(found: Found, reason: str) -> Found:
    scan = found.finding
    assert isinstance(scan, Scan)
    scan.close()
    if found.alone or not scan.is_folder:
        return replace(found, finding=NotAScanError(scan.path, reason))
    return replace(found, finding=NotAScanError(scan.files[0], f"{reason}, like all of its series"))


def _failed(found: Found, cause: str) -> Found:
    if isinstance(found.finding, Scan):
        found.finding.error = FileError(found.finding.path, cause)
    return found


def _why_not_again(scan: Scan, root: Path, alone: bool) -> str:
    """Say what earlier work of fdsc's a scan is, unless that work is itself the input."""
    if scan.path == root and alone:
        return ""
    if scan.format == formats.PNG.name and PreviewFile.is_signed(scan.files[0]):
        return "a preview"
    if (root / JOURNAL).exists():
        return ""
    if scan.mark:
        return "an earlier denoised result" if scan.mark.kind is Kind.DENOISED else ""
    if scan.format != formats.DICOM.name:  # which always says so itself
        for folder in scan.files[0].relative_to(root).parents:
            if (root / folder / JOURNAL).exists():
                return f"part of the earlier results in {root / folder}"
    return ""


def _holds_labels(scan: Scan) -> bool:
    """Tell a label map by its pixels. The first slice that is read acquits nearly every CT."""
    has_regions = False
    for index in np.roll(range(len(scan)), -(len(scan) // 2)):
        values = scan[index]
        if values.min() == values.max():
            continue
        if not _is_labelled(values):
            return False
        has_regions = True
    return has_regions


def _is_labelled(values: Array) -> bool:
    """Tell whether a slice is whole numbers, from −1 up, most of which fill flat regions."""
    if not values.min() >= -1 or np.any(values != np.rint(values)):
        return False
    pixels = values.ravel()
    starts = np.flatnonzero(np.diff(pixels, prepend=np.nan))
    labels, runs = np.unique(pixels[starts], return_inverse=True)
    widths = np.bincount(runs, np.diff(starts, append=pixels.size)) / np.bincount(runs)
    return len(labels) <= FEW_LABELS or bool(np.median(widths) >= REGION_WIDTH)

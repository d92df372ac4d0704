"""List a tree of folders, each once, however deep it is and wherever its links lead."""

import os
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fdsc._atomic import HIDDEN_PREFIX
from fdsc._permissions import real_path

JOURNAL = ".fdsc-journal"
TABLE = "fdsc-results.csv"


@dataclass(frozen=True)
class Folder:
    """The files directly in one folder."""

    path: Path
    names: list[str]
    is_leaf: bool = True
    on_disc: bool = False  # at or below a DICOMDIR
    error: str = ""


def walk(root: Path) -> Iterator[Folder]:
    """List `root` and the folders below it.

    Links and hidden folders come last, so that what has several names is met under its plain one.
    """
    stack, later = [(root, False)], deque[tuple[Path, bool]]()
    seen: set[tuple[int, int]] = set()
    while stack or later:
        path, on_disc = stack.pop() if stack else later.popleft()
        try:
            status = path.stat()
            if status.st_ino and (status.st_dev, status.st_ino) in seen:
                continue
            seen.add((status.st_dev, status.st_ino))
            names, folders = _list(path)
        except OSError as error:
            yield Folder(path, [], error=error.strerror or "cannot be listed")
            continue
        on_disc = on_disc or any(name.upper() == "DICOMDIR" for name in names)
        if names:
            yield Folder(path, names, not folders, on_disc)
        plain = {f for f in folders if not (f.name.startswith(".") or f.is_symlink())}
        stack += [(folder, on_disc) for folder in reversed(folders) if folder in plain]
        later += [(f, on_disc) for f in folders if f not in plain and not _leads_up(f, root)]


def _list(path: Path) -> tuple[list[str], list[Path]]:
    """Return the names of a folder's files, and its folders, both in natural order."""
    names, folders = [], []
    for name in sorted(os.listdir(path), key=natural_order):  # noqa: PTH208 (far quicker)
        if name.startswith((HIDDEN_PREFIX, JOURNAL, TABLE)):
            continue
        if os.path.isdir(path / name):  # noqa: PTH112 (never raises)
            folders.append(path / name)
        else:
            names.append(name)
    return names, folders


def _leads_up(link: Path, root: Path) -> bool:
    """Tell whether following a link would widen the search to what lies around the tree."""
    target = real_path(link)
    return any(real_path(place).is_relative_to(target) for place in (root, link.parent))


def natural_order(name: str) -> list[str | int]:
    """Return a sort key that puts ``2`` before ``10``."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))]

"""The record in an output tree: which options made it, and which results are whole.

One JSON object a line. A result is entered before it gets its name, and counts only while the
files on disk match the entry, so a run may be killed at any moment.
"""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from fdsc.io.errors import FileError
from fdsc.io.output import check_free
from fdsc.io.scan import Scan
from fdsc.io.search import JOURNAL


class Entry(NamedTuple):
    """What a result was made from, and how to recognise its files."""

    origin: str  # one of the scan's files, relative to the input folder
    source: str
    names: list[str]  # of its folder or its file, and of any data file beside that
    files: int
    written: list[int]  # the first and the last modification time, in nanoseconds


def source_stamp(scan: Scan) -> str:
    """Return a digest that changes when a file of `scan` is added, removed or modified."""
    stats = [(file.name, (s := file.stat()).st_size, s.st_mtime_ns) for file in scan.files]
    return hashlib.sha256(json.dumps(stats).encode()).hexdigest()[:24]


class Journal:
    """Decides what is left to do in `root`. Nothing is written before the first result."""

    def __init__(self, inputs: Path, root: Path, options: str, overwrite: bool) -> None:
        self._root, self._path, self._options = root, root / JOURNAL, options
        self._inputs, self._overwrite = inputs, overwrite
        self._entries: dict[str, Entry] = {}
        recorded = None
        if self._path.exists():
            with self._path.open("rb") as lines:
                for line in lines:
                    with suppress(ValueError, TypeError, KeyError):  # cut short by a kill
                        record = json.loads(line)
                        if "options" in record:
                            recorded = record["options"]
                        else:
                            self._entries[record["result"]] = Entry(*record["entry"])
        self._current = recorded == options
        if self._entries and not self._current:
            self._check_replaceable(f"was made with other options ({recorded})")

    def _check_replaceable(self, cause: str) -> None:
        """New options remove every old result, so each must be one that can be made again."""
        if not self._overwrite:
            raise FileError(self._root, f"{cause}; choose another name, or use --overwrite")
        for key, entry in self._entries.items():
            place = self._root / key
            if not (self._inputs / entry.origin).exists() and self._own_files(place, entry):
                gone = f"its source is not in {self._inputs}; move it away, or choose another name"
                raise FileError(place, f"{cause}, and {gone}")

    def state(self, target: Path, source: str) -> Literal["whole", "replace", "write"]:
        """Tell what to do about `target`; raise if it is in the way."""
        entry = self._entries.get(self._key(target))
        if entry and self._current and entry.source == source:
            ours, present = self._own_files(target, entry), _files(target.parent, entry.names)
            if len(ours) == entry.files:
                return "whole"
            if ours == present:
                return "replace"
        elif not self._overwrite:
            for place in (target, target.parent):  # its folder may once have held one series only
                if (old := self._entries.get(self._key(place))) and self._own_files(place, old):
                    raise FileError(place, "was made from other or changed input; use --overwrite")
        check_free(target, overwrite=self._overwrite)
        return "replace" if self._overwrite else "write"

    def record(self, target: Path, scan: Scan, source: str, staged: Path) -> None:
        """Enter the result that is about to move from `staged` to `target`."""
        if not self._current:
            self._start_afresh()
        for place in (target, target.parent):
            self._remove(self._key(place))
        names = [path.name for path in staged.parent.iterdir()]
        times = [file.stat().st_mtime_ns for file in _files(staged.parent, names)]
        origin = scan.files[0].relative_to(self._inputs).as_posix()
        entry = Entry(origin, source, names, len(times), [min(times), max(times)])
        self._append({"result": self._key(target), "entry": entry})

    def _start_afresh(self) -> None:
        """Remove every result of other options first, so that the two are never found together."""
        for key in list(self._entries):
            self._remove(key)
        self._current = True
        self._root.mkdir(parents=True, exist_ok=True)
        self._path.unlink(missing_ok=True)
        self._append({"options": self._options})

    def _remove(self, key: str) -> None:
        entry = self._entries.pop(key, None)
        for file in self._own_files(self._root / key, entry) if entry else ():
            if file.resolve().is_relative_to(self._root.resolve()):
                file.unlink()
                with suppress(OSError):
                    file.parent.rmdir()

    def _own_files(self, target: Path, entry: Entry) -> list[Path]:
        first, last = entry.written
        files = _files(target.parent, entry.names)
        return [file for file in files if first <= file.stat().st_mtime_ns <= last]

    def _key(self, target: Path) -> str:
        return target.relative_to(self._root).as_posix()

    def _append(self, record: dict[str, Any]) -> None:
        with self._path.open("a") as journal:
            journal.write(f"\n{json.dumps(record)}")  # the line before may be unfinished


def _files(folder: Path, names: Iterable[str]) -> list[Path]:
    paths = [folder / name for name in names]
    return [f for p in paths for f in (sorted(p.iterdir()) if p.is_dir() else [p]) if f.is_file()]

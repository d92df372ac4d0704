"""The record in an output tree: what each result was made from, how, and what its files hold.

One JSON object a line. A result is entered before it gets its name, and an entry counts only for
files whose bytes match it, so a run may be killed at any moment.
"""

import json
import os
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from fdsc._atomic import make_folders, naming
from fdsc._permissions import restrict
from fdsc.io.marks import digest_of
from fdsc.io.walk import JOURNAL


class Entry(NamedTuple):
    """One making of a result."""

    source: str  # the scan's digest
    options: str
    files: str  # their fingerprints, with spaces between: far smaller than a set
    row: dict[str, Any]  # of the table of results


def fingerprints(paths: Iterable[Path]) -> dict[Path, str]:
    """Return a digest of the bytes and the name of each of `paths` that is a file."""
    files = filter(Path.is_file, paths)
    return {file: f"{digest_of([file])}{zlib.crc32(os.fsencode(file.name)):x}" for file in files}


class Journal:
    """The entries for the results below `root`. Nothing is written before the first result."""

    def __init__(self, root: Path, source: Path) -> None:
        self._root, self._path, self._source = root, root / JOURNAL, source
        self._entries: dict[Path, list[Entry]] = defaultdict(list)
        if self._path.exists():
            with self._path.open("rb") as lines:
                for line in lines:
                    with suppress(ValueError, TypeError, KeyError):  # cut short by a kill
                        record = json.loads(line)
                        texts = (str(record[field]) for field in ("source", "options", "files"))
                        entry = Entry._make((*texts, dict(record["row"])))
                        name = os.fsdecode(str(record["result"]).encode(errors="surrogateescape"))
                        self._entries[root / name].append(entry)

    def __contains__(self, result: Path) -> bool:
        return result in self._entries

    def entries(self, result: Path, source: str) -> list[Entry]:
        """Return each time that `result` was made from the scan with this digest."""
        return [entry for entry in self._entries.get(result, ()) if entry.source == source]

    def standing(self) -> Iterator[tuple[Path, Entry]]:
        """Yield each result that is there, with its last making."""
        return ((result, made[-1]) for result, made in self._entries.items() if result.exists())

    def made_otherwise(self, options: str) -> Iterator[tuple[Path, str]]:
        """Yield each result that is there and was last made with other options, and those."""
        return ((path, last.options) for path, last in self.standing() if last.options != options)

    def record(self, result: Path, entry: Entry, sources: Sequence[Path]) -> None:
        """Enter the result that is about to get its name, for those who may read its `sources`."""
        # The name's bytes are read as UTF-8, so that they mean the same under every locale.
        name = os.fsencode(result.relative_to(self._root).as_posix())
        record = {"result": name.decode(errors="surrogateescape"), **entry._asdict()}
        with naming(self._path):
            if not self._path.exists():
                make_folders(self._root, [self._source])
                self._path.touch()
            restrict([self._path], [self._source, *sources], self._path)
            with self._path.open("a", encoding="ascii") as journal:
                journal.write(f"\n{json.dumps(record)}")  # the line before may be unfinished
        self._entries[result].append(entry)

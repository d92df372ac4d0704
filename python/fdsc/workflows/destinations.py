"""Where a run's results go: to the output itself, or into a tree that mirrors the input."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from fdsc._atomic import entries, naming, recover
from fdsc._gate import EXISTS, wrong_kind
from fdsc._permissions import real_path, real_paths
from fdsc.io.errors import FileError
from fdsc.io.output import Result
from fdsc.io.scan import Scan
from fdsc.io.walk import JOURNAL
from fdsc.io.writing import check_format
from fdsc.workflows.job import Job, Staged
from fdsc.workflows.journal import Entry, Journal, fingerprints
from fdsc.workflows.table import Row

_STALE = "is damaged or edited, or was made from changed input; --overwrite makes it again"


@dataclass(frozen=True)
class Request:
    """What to read, and where to write."""

    source: Path
    target: Path
    inputs: list[Path]  # `source`, and all else that is read
    overwrite: bool = False
    dry: bool = False  # nothing is written

    @property
    def resumes(self) -> bool:
        """Whether an earlier run began a tree of results at `target`."""
        return self.source.is_dir() and (self.target / JOURNAL).exists()

    def result(self, path: Path, scan: Scan) -> Result:
        """Return the place for the result of `scan`, if its format can be written there."""
        check_format(path, scan)
        return Result(
            path, scan=scan, overwrite=self.overwrite, sources=scan.files, inputs=self.inputs
        )


class Single:
    """The result of the one scan is the output."""

    def __init__(self, request: Request, scan: Scan) -> None:
        self._result = request.result(request.target, scan)
        self._result.check()

    def begin(self, options: str) -> None:
        """Nothing recalls the options of an earlier run."""

    def plan(self, scan: Scan, alone: bool) -> tuple[Result, Row | None]:
        return self._result, None

    def publish(self, job: Job, staged: Staged, row: Row) -> None:
        job.result.publish(staged.path)

    def outdated(self) -> list[Path]:
        return []


class Tree:
    """Results that mirror the input, with a journal by which a later run finishes them."""

    def __init__(self, request: Request) -> None:
        root = request.target
        if root.exists() and not root.is_dir():
            raise wrong_kind(root)
        if root.exists() and not (request.overwrite or request.resumes) and entries(root):
            raise FileError(root, EXISTS)
        self._request, self._root, self._journal = request, root, Journal(root, request.source)
        self._options = ""
        self._claimed: set[str] = set()

    def begin(self, options: str) -> None:
        """Take the run's options, and refuse to mix them unasked with those of earlier results."""
        self._options = options
        if not self._request.overwrite:
            for _, other in self._journal.made_otherwise(options):
                cause = f"was made with other options ({other})"
                raise FileError(self._root, f"{cause}; choose another name, or use --overwrite")

    def plan(self, scan: Scan, alone: bool) -> tuple[Result, Row | None]:
        """Return the place of a scan's result, and its row if it is done; raise if it is taken."""
        root = real_path(self._root)
        if any(file.is_relative_to(root) for file in real_paths(scan.files)):
            raise FileError(scan.path, "leads into the output folder")
        path = self._place(scan, alone)
        if os.path.normcase(path) in self._claimed:
            raise FileError(scan.path, f"another result is already named {path}")
        self._claimed.add(os.path.normcase(path))
        if not self._request.dry:
            recover(path)
        result = self._request.result(path, scan)
        earlier = self._journal.entries(path, scan.digest)
        present = fingerprints(result.expected()) if earlier else {}
        held = set(present.values())
        for entry in reversed(earlier):
            if entry.options == self._options and held.issuperset(entry.files.split()):
                return result, entry.row
        known = {fingerprint for entry in earlier for fingerprint in entry.files.split()}
        recorded = {file for file, fingerprint in present.items() if fingerprint in known}
        is_remnant = bool(present) and len(recorded) == len(present)  # nothing in it was changed
        overwrite = result.overwrite or is_remnant
        result = replace(
            result, named=False, reserved=bool(earlier), recorded=recorded, overwrite=overwrite
        )
        if path in self._journal:
            result = replace(result, if_taken=_STALE)
        result.check()
        return result, None

    def _place(self, scan: Scan, alone: bool) -> Path:
        """Mirror the input. Series that share a folder get one each, so each appears at once."""
        mirrored = self._root / scan.path.relative_to(self._request.source)
        if not scan.is_folder:
            return mirrored.with_name(scan.result_name(scan.path))
        own = mirrored / scan.name
        for place in (own, mirrored):  # it stays where it is when its folder gains or loses others
            if self._journal.entries(place, scan.digest) and place.exists():
                return place
        return mirrored if alone and mirrored != self._root and scan.saves_as(mirrored) else own

    def publish(self, job: Job, staged: Staged, row: Row) -> None:
        """Enter a result in the journal, and give it its name."""
        entry = Entry(job.scan.digest, self._options, " ".join(staged.fingerprints), row)
        self._journal.record(job.result.path, entry, job.scan.files)
        # It is held by itself too, since it may lie on another mount or be another run's output.
        with job.result.held() as hidden, naming(job.result.path):
            job.result.publish(Path(shutil.move(staged.path.parent, hidden), staged.path.name))

    def outdated(self) -> list[Path]:
        """Return the results that are left from a run with other options."""
        return [result for result, _ in self._journal.made_otherwise(self._options)]

    def rows(self) -> Iterator[Row]:
        """Yield the row of each result that is there, whichever run made it."""
        return (entry.row for _, entry in self._journal.standing())

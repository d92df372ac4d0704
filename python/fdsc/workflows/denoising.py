"""Denoise a file, a series or a whole tree of studies."""

import itertools
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Protocol

from fdsc.io import formats
from fdsc.io.errors import FileError, NotAScanError
from fdsc.io.output import check_free, check_outside, publish, staging, writing
from fdsc.io.plane import Array
from fdsc.io.scan import Scan
from fdsc.io.search import JOURNAL, nothing_found, search
from fdsc.io.writing import check_format
from fdsc.workflows.job import Job, Staged, failure
from fdsc.workflows.journal import Journal, source_stamp
from fdsc.workflows.recipe import Settings
from fdsc.workflows.runners import Runner

STATUSES = DONE, ALREADY_DONE, SKIPPED, FAILED = "done", "already done", "skipped", "failed"


class Observer(Protocol):
    """Hears how a run goes."""

    @property
    def building(self) -> Callable[[float], None]:
        """The progress callback for building a dictionary from the references."""

    def outcome(self, status: str, detail: str) -> None:
        """A scan is finished or has failed, or a file is skipped."""

    def progress(self, files: float) -> None:
        """So many of the input's files are dealt with."""


class Run:
    """One pass from `source` to `target`.

    A single scan becomes `target` itself. Anything more is mirrored below `target`, where a
    journal lets a later run finish what is missing.

    Attributes
    ----------
    counts : Counter
        How often each status occurred.
    preview : tuple of ndarray or None
        The middle slice of the first scan, before and after, if it was asked for.
    """

    def __init__(
        self,
        source: Path,
        target: Path,
        settings: Settings,
        observer: Observer,
        *,
        overwrite: bool = False,
    ) -> None:
        self.counts: Counter[str] = Counter()
        self.preview: tuple[Array, Array] | None = None
        self._source, self._target, self._settings = source, target, settings
        self._observer, self._overwrite = observer, overwrite
        self._journal: Journal | None = None
        self._files_finished = 0
        source.stat()
        self._resumes = source.is_dir() and (target / JOURNAL).exists()
        check_free(target, overwrite=overwrite or self._resumes, inputs=[source, *settings.inputs])
        for folder in (source, *settings.references):
            check_outside(target, folder)

    def execute(self, runner: Runner, *, preview: bool = False) -> None:
        """Denoise every scan. Errors that concern one scan are reported, and the rest go on."""
        scans = self._scans(runner)
        first = list(itertools.islice(scans, 2))
        if not first:
            if self.counts[FAILED]:
                return
            raise nothing_found(self._source)
        single = self._is_single([scan for scan, _ in first])
        recipe = self._settings.prepare(self._observer.building)
        if not single:
            options = recipe.derivation.description
            self._journal = Journal(self._source, self._target, options, self._overwrite)
        with staging(self._target) as hidden:
            jobs = self._jobs(itertools.chain(first, scans), hidden, preview)
            for job, result in runner.run(jobs, recipe, self._progress):
                if isinstance(result, Staged):
                    self._publish(job, result)
                else:
                    self._report(FAILED, result, len(job.scan.files))

    def _scans(self, runner: Runner) -> Iterator[tuple[Scan, bool]]:
        for finding, alone in search(self._source, runner.map):
            if isinstance(finding, Scan):
                yield finding, alone
            elif finding.path == self._source:
                raise finding
            else:
                self._report(SKIPPED if isinstance(finding, NotAScanError) else FAILED, finding)

    def _is_single(self, scans: list[Scan]) -> bool:
        if formats.by_name(self._target) not in (None, formats.DICOM) or self._target.is_file():
            if len(scans) > 1:
                cause = "holds several scans, so the output must be a folder; see `fdsc info`"
                raise FileError(self._source, cause)
            return True
        return len(scans) == 1 and scans[0].path == self._source and not self._resumes

    def _place(self, scan: Scan, alone: bool) -> Path:
        """Mirror the input. Series that share a folder get one each, so each appears at once."""
        place = self._target / scan.path.relative_to(self._source)
        if not scan.is_folder:
            return place.with_name(scan.result_name(scan.path))
        keeps_folder = alone and place != self._target and scan.saves_as(place)
        return place if keeps_folder else place / scan.name

    def _jobs(
        self, scans: Iterable[tuple[Scan, bool]], hidden: Path, preview: bool
    ) -> Iterator[Job]:
        claimed: set[str] = set()
        for scan, alone in scans:
            try:
                if scan.error:
                    raise scan.error
                target, stamp, state = self._target, "", "replace" if self._overwrite else "write"
                if self._journal:
                    target, stamp = self._place(scan, alone), source_stamp(scan)
                    if str(target) in claimed:
                        raise FileError(scan.path, f"another result is already named {target}")
                    claimed.add(str(target))
                    check_outside(scan.path, self._target, "leads into the output folder")
                    state = self._journal.state(target, stamp)
                check_format(target, scan)
            except (ValueError, OSError) as error:
                self._report(FAILED, failure(scan.path, error), len(scan.files))
                continue
            finally:
                scan.close()
            if state == "whole":
                self._report(ALREADY_DONE, target, len(scan.files))
            else:
                yield Job(scan, target, hidden, stamp, state == "replace", preview)
                preview = False

    def _publish(self, job: Job, result: Staged) -> None:
        inputs = [*job.scan.files, *self._settings.inputs]
        try:
            with writing(job.target):
                if self._journal:
                    self._journal.record(job.target, job.scan, job.source_stamp, result.path)
                publish(result.path, job.target, overwrite=job.overwrite, inputs=inputs)
        except (ValueError, OSError) as error:
            self._report(FAILED, failure(job.target, error), len(job.scan.files))
        else:
            self.preview = self.preview or result.preview
            self._report(DONE, job.target, len(job.scan.files))
        shutil.rmtree(result.path.parent, ignore_errors=True)

    def _progress(self, job: Job, fraction: float) -> None:
        self._observer.progress(self._files_finished + fraction * len(job.scan.files))

    def _report(self, status: str, detail: object, files: int = 1) -> None:
        self.counts[status] += 1
        self._files_finished += files
        self._observer.outcome(status, str(detail))
        self._observer.progress(self._files_finished)

"""Denoise a file, a series or a whole tree of studies."""

import itertools
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from fdsc._atomic import holding
from fdsc._gate import spare_inputs
from fdsc.io import formats
from fdsc.io.admission import admit
from fdsc.io.errors import FileError, failure
from fdsc.io.plane import Array
from fdsc.io.scan import Scan
from fdsc.io.search import nothing_found
from fdsc.io.walk import walk
from fdsc.io.writing import remarks
from fdsc.workflows.destinations import Request, Single, Tree
from fdsc.workflows.job import Job, Staged
from fdsc.workflows.outcome import Listener, Outcome, Status, tell
from fdsc.workflows.recipe import Settings
from fdsc.workflows.runners import Runner


class Run:
    """One pass over an input. An error that concerns one scan is reported, and the rest go on.

    Attributes
    ----------
    counts : Counter
        How often each status occurred.
    preview : tuple or None
        If it was asked for, the first scan that was done, and its middle slice before and after.
    """

    def __init__(self, request: Request, settings: Settings, listener: Listener) -> None:
        self.counts: Counter[Status] = Counter()
        self.preview: tuple[Scan, Array, Array] | None = None
        self._request, self._settings, self._listener = request, settings, listener
        self._files_finished, self._files = 0, 1
        self._bar: Callable[[float], None] | None = None
        request.source.stat()
        spare_inputs(request.target, request.inputs)

    def execute(self, runner: Runner, *, preview: bool = False) -> None:
        """Denoise every scan that is admitted and not yet done."""
        with holding(self._request.target, [self._request.source]) as hidden:
            scans = self._scans(runner)
            first = list(itertools.islice(scans, 2))
            if not first:
                if not self.counts[Status.FAILED]:
                    raise nothing_found(self._request.source)
                return
            destination = self._destination([scan for scan, _ in first])
            with self._listener.progress("dictionary") as building:
                recipe = self._settings.prepare(building)
            destination.begin(recipe.derivation.description)
            jobs = self._jobs(itertools.chain(first, scans), destination, hidden, preview)
            with self._listener.progress("denoising") as self._bar:
                if self._listener.shows_progress:  # counting takes a walk of its own
                    self._files = max(1, sum(len(f.names) for f in walk(self._request.source)))
                for job, staged in runner.run(jobs, recipe, self._advance):
                    self._report(self._finish(job, staged, destination), len(job.scan.files))
            for result in destination.outdated():
                self._listener.show(f"note: {result}: kept as it was made, with other options")

    def _scans(self, runner: Runner) -> Iterator[tuple[Scan, bool]]:
        source = self._request.source
        for found in admit(source, runner.map, digests=True):
            if isinstance(scan := found.finding, Scan):
                if self._settings.spacing:
                    scan.set_spacing(self._settings.spacing)
                yield scan, found.alone
            elif source.is_dir():
                self._report(Outcome.of(scan), found.files)
            else:
                raise scan

    def _destination(self, first: list[Scan]) -> Single | Tree:
        request, (scan, *others) = self._request, first
        if formats.by_name(request.target) not in (None, formats.DICOM) or request.target.is_file():
            if others:
                cause = "holds several scans, so the output must be a folder; see `fdsc info`"
                raise FileError(request.source, cause)
        elif others or scan.path != request.source or request.resumes:
            return Tree(request)
        if scan.error:
            raise scan.error
        return Single(request, scan)

    def _jobs(
        self,
        scans: Iterable[tuple[Scan, bool]],
        destination: Single | Tree,
        hidden: Path,
        preview: bool,
    ) -> Iterator[Job]:
        for scan, alone in scans:
            try:
                if scan.error:
                    raise scan.error
                result, is_done = destination.plan(scan, alone)
            except (ValueError, OSError) as error:
                outcome = Outcome.of(failure(scan.path, error))
            else:
                if not is_done:
                    yield Job(scan, result, hidden, preview)
                    preview = False
                    continue
                outcome = Outcome(Status.ALREADY_DONE, result.path)
            scan.close()
            self._report(outcome, len(scan.files))

    def _finish(self, job: Job, staged: Staged | FileError, destination: Single | Tree) -> Outcome:
        if isinstance(staged, FileError):
            return Outcome.of(staged)
        try:
            destination.publish(job, staged)
        except (ValueError, OSError) as error:
            return Outcome.of(failure(job.result.path, error))
        finally:
            shutil.rmtree(staged.path.parent, ignore_errors=True)
        for remark in remarks(job.result.path, job.scan):
            self._listener.show(f"note: {job.scan.path}: {remark}")
        if staged.preview:
            self.preview = job.scan, *staged.preview
        return staged.outcome

    def _report(self, outcome: Outcome, files: int) -> None:
        self.counts[outcome.status] += 1
        self._files_finished += files
        tell(self._listener, outcome)

    def _advance(self, job: Job, fraction: float) -> None:
        if self._bar:
            self._bar((self._files_finished + fraction * len(job.scan.files)) / self._files)

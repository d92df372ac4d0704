"""Denoise a file, a series or a whole tree of studies."""

import itertools
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from fdsc._atomic import holding
from fdsc._gate import spare_inputs
from fdsc.io import formats
from fdsc.io.admission import admit
from fdsc.io.errors import FileError, NotAScanError, failure
from fdsc.io.scan import Scan
from fdsc.io.search import nothing_found
from fdsc.io.walk import walk
from fdsc.io.writing import remarks
from fdsc.workflows.destinations import Request, Single, Tree
from fdsc.workflows.job import Job, Runner, Staged
from fdsc.workflows.outcome import Listener, Outcome, Status, tell
from fdsc.workflows.recipe import Recipe, Settings
from fdsc.workflows.streaming import Stream
from fdsc.workflows.table import Row, Table


class Run:
    """One pass over an input. An error that concerns one scan is reported, and the rest go on.

    Attributes
    ----------
    counts : Counter
        How often each status occurred.
    first : tuple or None
        The first scan that got a result, its outcome, and how the result was made.
    """

    def __init__(self, request: Request, settings: Settings, listener: Listener) -> None:
        self.counts: Counter[Status] = Counter()
        self.first: tuple[Scan, Outcome, Recipe] | None = None
        self._request, self._settings, self._listener = request, settings, listener
        self._table = Table(request.source, request.target)
        self._files_finished, self._files, self._unselected = 0, 1, 0
        self._bar: Callable[[float], None] | None = None
        request.source.stat()
        spare_inputs(request.target, request.inputs)
        settings.check()

    def execute(self, runner: Runner) -> None:
        """Denoise every scan that is admitted and not yet done; in a dry run, list them."""
        request = self._request
        hold = nullcontext(Path()) if request.dry else holding(request.target, [request.source])
        with hold as hidden:
            scans = self._scans(runner)
            first = list(itertools.islice(scans, 2))
            if not first:
                if self._unselected:
                    raise FileError(request.source, "holds no scan that --select picks")
                if not self.counts[Status.FAILED]:
                    raise nothing_found(request.source)
                return
            destination = self._destination(first)
            with self._listener.progress("dictionary") as building:
                recipe = self._settings.prepare(building)
            destination.begin(recipe.derivation().description)
            jobs = self._jobs(itertools.chain(first, scans), destination, recipe, hidden)
            if request.dry:
                for job in jobs:
                    job.scan.close()
                    self._report(Outcome(Status.TO_DO, job.scan.path, f"to {job.result.path}"))
                return
            try:
                self._work(runner, jobs, destination, recipe)
            finally:
                if isinstance(destination, Tree) and request.resumes:
                    self._table.save(destination.rows())

    def _work(
        self, runner: Runner, jobs: Iterable[Job], destination: Single | Tree, recipe: Recipe
    ) -> None:
        with self._listener.progress("denoising") as self._bar:
            if self._listener.shows_progress:  # counting takes a walk of its own
                self._files = max(1, sum(len(f.names) for f in walk(self._request.source)))
            for job, staged in runner.run(jobs, recipe, self._advance):
                outcome = self._finish(job, staged, destination)
                if outcome.account and not self.first:
                    self.first = job.scan, outcome, recipe
        for result in destination.outdated():
            self._listener.show(f"note: {result}: kept as it was made, with other options")

    def _scans(self, runner: Runner) -> Iterator[tuple[Scan, bool]]:
        source, selection = self._request.source, self._settings.selection
        # A digest reads every byte. Workers take it early, unless the scan may not be selected.
        digests = runner.is_remote and not selection.conditions
        for found in admit(source, runner.map, digests=digests):
            if not isinstance(scan := found.finding, Scan):
                if not source.is_dir():
                    raise scan
                self._report(Outcome.of(scan), files=found.files)
                continue
            if self._settings.spacing:
                scan.set_spacing(self._settings.spacing)
            if reason := selection.why_not(scan):
                scan.close()
                self._unselected += 1
                place = scan.path if found.alone or not scan.is_folder else scan.files[0]
                self._report(Outcome.of(NotAScanError(place, reason)), scan)
            else:
                yield scan, found.alone

    def _destination(self, first: list[tuple[Scan, bool]]) -> Single | Tree:
        request, ((scan, _), *others) = self._request, first
        if formats.by_name(request.target) not in (None, formats.DICOM) or request.target.is_file():
            if others:
                cause = "holds several scans, so the output must be a folder; see `fdsc info`"
                raise FileError(request.source, cause)
        # A later run may add the scans that are not selected now.
        elif others or self._unselected or scan.path != request.source or request.resumes:
            tree = Tree(request)
            self._table.file.check()
            return tree
        if scan.error:
            raise scan.error
        return Single(request, scan)

    def _jobs(
        self,
        scans: Iterable[tuple[Scan, bool]],
        destination: Single | Tree,
        recipe: Recipe,
        hidden: Path,
    ) -> Iterator[Job]:
        for scan, alone in scans:
            row = None
            try:
                if scan.error:
                    raise scan.error
                Stream(scan, recipe)  # refuses volumes that do not match, in a dry run too
                result, row = destination.plan(scan, alone)
            except (ValueError, OSError) as error:
                outcome = Outcome.of(failure(scan.path, error))
                if outcome.path == scan.path and scan.name and not alone:  # it shares the folder
                    outcome = replace(outcome, detail=f"{outcome.detail} ({scan.name})")
            else:
                if row is None:
                    yield Job(scan, result, hidden)
                    continue
                outcome = Outcome(Status.ALREADY_DONE, result.path)
            scan.close()
            self._report(outcome, scan, row)

    def _finish(self, job: Job, staged: Staged | FileError, destination: Single | Tree) -> Outcome:
        if isinstance(staged, FileError):
            return self._report(Outcome.of(staged), job.scan)
        outcome = Outcome.made(job.result.path, staged.account)
        row = self._table.row(outcome, job.scan)
        try:
            destination.publish(job, staged, row)
        except (ValueError, OSError) as error:
            return self._report(Outcome.of(failure(job.result.path, error)), job.scan)
        finally:
            shutil.rmtree(staged.path.parent, ignore_errors=True)
        for remark in filter(None, [*remarks(job.result.path, job.scan), staged.account.advice]):
            self._listener.show(f"note: {job.scan.path}: {remark}")
        return self._report(outcome, job.scan, row)

    def _report(
        self, outcome: Outcome, scan: Scan | None = None, row: Row | None = None, files: int = 0
    ) -> Outcome:
        self.counts[outcome.status] += 1
        self._files_finished += files if scan is None else len(scan.files)
        place = outcome.path.parent if scan is None else scan.files[0]
        self._table.add(row or self._table.row(outcome, scan), place)
        tell(self._listener, outcome)
        return outcome

    def _advance(self, job: Job, fraction: float) -> None:
        if self._bar:
            self._bar((self._files_finished + fraction * len(job.scan.files)) / self._files)

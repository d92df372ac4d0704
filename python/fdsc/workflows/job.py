"""Denoise one scan into a hidden folder. Only the caller gives the result its name."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import fdsc
from fdsc._atomic import naming
from fdsc.io.errors import FileError, failure
from fdsc.io.output import Result
from fdsc.io.plane import Array
from fdsc.io.scan import Scan
from fdsc.io.search import Mapper, map_here
from fdsc.io.writing import save
from fdsc.workflows.flags import flags
from fdsc.workflows.journal import fingerprints
from fdsc.workflows.outcome import Account
from fdsc.workflows.overlap import overlap_depth, write_behind
from fdsc.workflows.recipe import Recipe
from fdsc.workflows.sample import Sample
from fdsc.workflows.streaming import Stream


@dataclass(frozen=True)
class Job:
    """One scan to denoise."""

    scan: Scan
    result: Result
    hidden: Path  # the folder to work in


@dataclass(frozen=True)
class Staged:
    """A whole result, still under its hidden name."""

    path: Path
    account: Account
    fingerprints: list[str]  # of its files, for a journal


Results = Iterator[tuple[Job, Staged | FileError]]
JobProgress = Callable[[Job, float], None]


class Runner:
    """Does the work in this process: one job at a time, each on all threads."""

    is_remote = False
    map: Mapper = staticmethod(map_here)

    def run(self, jobs: Iterable[Job], recipe: Recipe, progress: JobProgress) -> Results:
        """Yield each job with its result."""
        for job in jobs:
            yield job, run_job(job, recipe, partial(progress, job))

    def close(self) -> None:
        """Release what the runner holds."""


def run_job(
    job: Job, recipe: Recipe, progress: Callable[[float], None] = lambda fraction: None
) -> Staged | FileError:
    """Run `job`, which may be repeated safely: each attempt has a folder of its own."""
    folder, target = None, job.result.path
    try:
        if (fdsc.__version__, fdsc.weights_digest()) != (recipe.version, recipe.weights):
            ours = f"{fdsc.__version__} ({fdsc.weights_digest()})"
            raise ValueError(f"a worker has fdsc {ours}, not {recipe.version} ({recipe.weights})")
        with closing(job.scan), naming(target):
            folder = Path(tempfile.mkdtemp(dir=job.hidden))
            path = folder / (target.name or "result")
            account = _denoise(job, recipe, path, progress)
            # Only a tree keeps a journal.
            made = [] if job.result.named else list(fingerprints(folder.rglob("*")).values())
            return Staged(path, account, made)
    except Exception as error:  # one bad scan must not stop the rest
        if folder:
            shutil.rmtree(folder, ignore_errors=True)
        return failure(job.scan.path, error)


def _denoise(job: Job, recipe: Recipe, path: Path, progress: Callable[[float], None]) -> Account:
    began, scan, settings = time.monotonic(), job.scan, recipe.settings
    progress(0)
    sample = Sample(scan, settings)

    def write(slices: Iterator[Array]) -> None:
        save(path, slices, scan, recipe.derivation(sample.unchanged))

    if sample.unchanged:
        write(iter(scan))
        return Account(sample.before, sample.before, time.monotonic() - began, sample.unchanged)

    stream = Stream(scan, recipe)
    cores = settings.threads or fdsc.default_threads()
    depth = 0 if cores == 1 else overlap_depth(scan, cores)

    def denoised() -> Iterator[Array]:
        for index, values in enumerate(stream.denoised(threads, depth, job.hidden, progress)):
            sample.offer(index, values)
            yield values

    readers = max(1, cores // 2)  # decoding a compressed slice can take longer than denoising it
    with ThreadPoolExecutor(readers + 1) as threads:
        if depth:
            write_behind(denoised(), write, threads, depth)
        else:
            write(denoised())
    after = sample.after()
    return Account(
        sample.before,
        after,
        flags=list(flags(sample.pairs(), sample.before, after, settings.options)),
        neighbours=stream.uses_neighbours,
        advice=stream.advice,
        seconds=time.monotonic() - began,
    )

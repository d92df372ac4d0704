"""Denoise one scan into a hidden folder. Only the caller gives the result its name."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fdsc
from fdsc._atomic import naming
from fdsc.io.errors import FileError, failure
from fdsc.io.output import Result
from fdsc.io.plane import Array
from fdsc.io.scan import Scan
from fdsc.io.writing import save
from fdsc.workflows.journal import fingerprints
from fdsc.workflows.outcome import Outcome, Status
from fdsc.workflows.overlap import ReadAhead, overlap_depth, write_behind
from fdsc.workflows.recipe import Recipe


@dataclass(frozen=True)
class Job:
    """One scan to denoise."""

    scan: Scan
    result: Result
    hidden: Path  # the folder to work in
    preview: bool = False


@dataclass(frozen=True)
class Staged:
    """A whole result, still under its hidden name."""

    path: Path
    outcome: Outcome  # to report once it has its name
    fingerprints: list[str]  # of its files, for a journal
    preview: tuple[Array, Array] | None  # the middle slice, before and after


def run_job(
    job: Job, recipe: Recipe, progress: Callable[[float], None] | None = None
) -> Staged | FileError:
    """Run `job`, which may be repeated safely: each attempt has a folder of its own."""
    folder, target = None, job.result.path
    try:
        if fdsc.__version__ != recipe.version:
            raise ValueError(f"a worker has fdsc {fdsc.__version__}, not {recipe.version}")
        with closing(job.scan), naming(target):
            folder = Path(tempfile.mkdtemp(dir=job.hidden))
            path = folder / (target.name or "result")
            preview = _denoise(job, recipe, path, progress)
            # Only a tree keeps a journal.
            made = [] if job.result.named else list(fingerprints(folder.rglob("*")).values())
            return Staged(path, Outcome(Status.DONE, target), made, preview)
    except Exception as error:  # one bad scan must not stop the rest
        if folder:
            shutil.rmtree(folder, ignore_errors=True)
        return failure(job.scan.path, error)


def _denoise(
    job: Job, recipe: Recipe, path: Path, progress: Callable[[float], None] | None
) -> tuple[Array, Array] | None:
    scan = job.scan
    preview: tuple[Array, Array] | None = None
    depth = overlap_depth(scan) if recipe.overlap else 0
    shown = len(scan.stacks[0]) // 2 if job.preview else None

    def denoised() -> Iterator[Array]:
        nonlocal preview
        for stack in scan.stacks:
            source: Any = ReadAhead(stack, threads, depth) if depth else stack
            results = recipe.denoiser.stream(source, spacing=stack.spacing)
            for index, values in enumerate(results, stack.start):
                if index == shown:
                    preview = scan[index], values
                if progress:
                    progress((index + 1) / len(scan))
                yield values

    def write(slices: Iterator[Array]) -> None:
        save(path, slices, scan, recipe.derivation)

    with ThreadPoolExecutor(2) as threads:
        if depth:
            write_behind(denoised(), write, threads, depth)
        else:
            write(denoised())
    return preview

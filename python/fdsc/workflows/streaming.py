"""A scan's slices on their way through the denoiser: run by run, or all its volumes together."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from pathlib import Path

from fdsc.io.phases import Phases
from fdsc.io.plane import Array
from fdsc.io.scan import Scan, Stack
from fdsc.workflows.overlap import ReadAhead
from fdsc.workflows.recipe import Recipe

NO_SPACING = (
    "it gives no distance between its slices, so each was denoised by itself; "
    "if they are neighbours, add --neighbours or --spacing Z Y X"
)


class Stream:
    """The parts of a scan that are each denoised as one stack.

    Raises `FileError` if its volumes are to be denoised jointly, and do not match.
    """

    def __init__(self, scan: Scan, recipe: Recipe) -> None:
        self._scan, self._recipe = scan, recipe
        self._is_joint = bool(recipe.settings.options.get("joint"))
        runs = [stack.runs if recipe.follows_spacing else [stack] for stack in scan.stacks]
        self._parts: list[Stack | Phases]
        if self._is_joint:
            Phases(scan.stacks)  # names the difference in terms of whole volumes
            self._parts = [Phases(stacks) for stacks in zip(*runs, strict=True)]
        else:
            self._parts = [run for stack in runs for run in stack]

    @property
    def uses_neighbours(self) -> bool:
        """Whether any slice is denoised with its neighbours."""
        reach = self._recipe.denoiser.reach
        return any(len(part) > 1 and reach(part.spacing) for part in self._parts)

    @property
    def advice(self) -> str:
        """How neighbours could be used, where only a spacing is lacking; else empty."""
        lacking = any(len(part) > 1 and len(part.spacing or ()) < 3 for part in self._parts)
        return NO_SPACING if lacking and self._recipe.follows_spacing else ""

    def denoised(
        self, threads: Executor, depth: int, folder: Path, progress: Callable[[float], None]
    ) -> Iterator[Array]:
        """Yield the results in the scan's order, reading about `depth` slices ahead."""
        if not self._is_joint:
            return self._results(threads, depth, progress)
        return Phases.in_turn(
            self._results(threads, depth // len(self._scan.grids), progress), folder
        )

    def _results(
        self, threads: Executor, depth: int, progress: Callable[[float], None]
    ) -> Iterator[Array]:
        done, count = 0, sum(map(len, self._parts))
        for part in self._parts:
            source = ReadAhead(part, threads, depth) if depth else part
            for values in self._recipe.stream(source, part.spacing):
                progress((done := done + 1) / count)
                yield values

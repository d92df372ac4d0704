"""Where jobs run: in this process, or on a Dask cluster that shares its file system."""

import itertools
import logging
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

from fdsc.io.errors import FileError
from fdsc.workflows.job import Job, Staged, run_job
from fdsc.workflows.recipe import Recipe

Results = Iterator[tuple[Job, Staged | FileError]]
JobProgress = Callable[[Job, float], None]

CONNECT_SECONDS = 10
TASKS_PER_THREAD = 2  # sent ahead, so that no worker waits; all else stays unread on disk


class Local:
    """Runs one job at a time, each on all threads."""

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """Apply `function` lazily and in order."""
        return map(function, items)

    def run(self, jobs: Iterable[Job], recipe: Recipe, progress: JobProgress) -> Results:
        """Yield each job with its result."""
        for job in jobs:
            yield job, run_job(job, recipe, partial(progress, job))

    def close(self) -> None:
        """Release what the runner holds."""


class Cluster(Local):
    """Keeps a bounded number of tasks on a ``dask.distributed`` scheduler.

    Dask repeats the tasks of a worker that dies.
    """

    def __init__(self, address: str, notify: Callable[[str], None]) -> None:
        try:
            import distributed
        except ImportError:
            raise ValueError("--scheduler needs Dask: pip install 'fdsc[dask]'") from None
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # errors reach the summary
        self._address, self._dask = address, distributed
        if not address.strip():  # Dask would start a cluster of its own
            raise ValueError("the scheduler's address is empty")
        try:
            self._client = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError):
            raise ConnectionError(f"{address}: no Dask scheduler answers there") from None
        if not self._client.nthreads():
            notify(f"{address}: waiting for a worker")

    def _window(self) -> int:
        if self._client.status != "running":
            raise self._lost()
        return TASKS_PER_THREAD * max(1, int(sum(self._client.nthreads().values())))

    def _lost(self) -> ConnectionError:
        return ConnectionError(f"{self._address}: lost the scheduler; run again to resume")

    def _result(self, future: Any) -> Any:
        try:
            return future.result()
        except (CancelledError, OSError):
            raise self._lost() from None
        except ImportError as error:
            raise ValueError(f"{self._address}: a worker cannot import {error.name}") from None

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        remaining, pending = iter(items), deque[tuple[Any, Any]]()
        while True:
            for item in itertools.islice(remaining, max(0, self._window() - len(pending))):
                future = self._client.submit(partial(function, item), pure=False, priority=1)
                pending.append((item, future))
            if not pending:
                return
            item, future = pending.popleft()
            try:
                yield self._result(future)
            except self._dask.KilledWorker:
                yield function(item)

    def run(self, jobs: Iterable[Job], recipe: Recipe, progress: JobProgress) -> Results:
        # A task's result, unlike scattered data, is made again if its worker dies.
        shared = self._client.submit(partial(pickle.loads, pickle.dumps(recipe)), pure=False)
        remaining, pending = iter(jobs), dict[Any, Job]()
        while True:
            for job in itertools.islice(remaining, max(0, self._window() - len(pending))):
                pending[self._client.submit(partial(run_job, job), shared, pure=False)] = job
            if not pending:
                return
            future = next(self._dask.as_completed(list(pending), loop=self._client.loop))
            job = pending.pop(future)
            try:
                yield job, self._result(future)
            except self._dask.KilledWorker:
                yield (
                    job,
                    FileError(job.scan.path, "every worker that took it died; out of memory?"),
                )

    def close(self) -> None:
        self._client.close()

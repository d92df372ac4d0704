"""Where jobs run: in this process, or on a Dask cluster that shares its file system."""

import itertools
import logging
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Protocol

from fdsc.io.errors import FileError
from fdsc.workflows.job import Job, Staged, run_job
from fdsc.workflows.recipe import Recipe

Results = Iterator[tuple[Job, Staged | FileError]]
JobProgress = Callable[[Job, float], None]

CONNECT_SECONDS = 10
TASKS_PER_THREAD = 2  # sent ahead, so that no worker waits; all else stays unread on disk


class Runner(Protocol):
    """Where work is done."""

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """Apply `function` lazily and in order."""

    def run(self, jobs: Iterable[Job], recipe: Recipe, progress: JobProgress) -> Results:
        """Yield each job with its result."""

    def close(self) -> None:
        """Release what the runner holds."""


class Local(Runner):
    """Runs one job at a time, each on all threads."""

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        return map(function, items)

    def run(self, jobs: Iterable[Job], recipe: Recipe, progress: JobProgress) -> Results:
        for job in jobs:
            yield job, run_job(job, recipe, partial(progress, job))

    def close(self) -> None:
        pass


class Cluster(Runner):
    """Keeps a bounded number of tasks on a ``dask.distributed`` scheduler.

    Dask repeats the tasks of a worker that dies.
    """

    def __init__(self, address: str, notify: Callable[[str], None]) -> None:
        try:
            import distributed
        except ImportError:
            raise ValueError("--scheduler needs Dask: pip install 'fdsc[dask]'") from None
        for name in ("distributed", "distributed.client"):  # we report their errors in one line
            logging.getLogger(name).setLevel(logging.CRITICAL)
        self._address, self._dask = address, distributed
        if not address.strip():  # Dask would start a cluster of its own
            raise ValueError("the scheduler's address is empty")
        if address.startswith(("http://", "https://")):
            raise ValueError(f"{address}: that is a dashboard; the scheduler is at tcp://HOST:8786")
        try:
            self._client = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError):
            raise ConnectionError(f"{address}: no Dask scheduler answers there") from None
        if not self._client.nthreads():
            notify(f"{address}: waiting for a worker")

    @contextmanager
    def _connection(self) -> Iterator[None]:
        try:
            yield
        except ImportError as error:
            raise ValueError(f"{self._address}: a worker cannot import {error.name}") from None
        except (CancelledError, OSError, self._dask.client.ClosedClientError):
            cause = "lost the scheduler; run again to resume"
            raise ConnectionError(f"{self._address}: {cause}") from None

    def _room(self, pending: int) -> int:
        """Return how many more tasks to send. Workers may have come or gone."""
        with self._connection():
            threads = int(sum(self._client.nthreads().values()))
        return max(0, TASKS_PER_THREAD * max(1, threads) - pending)

    def _submit(self, task: Callable[..., Any], *futures: Any, priority: int = 0) -> Any:
        with self._connection():
            return self._client.submit(task, *futures, pure=False, priority=priority)

    def _result(self, future: Any, if_workers_die: Callable[[], Any]) -> Any:
        with suppress(self._dask.KilledWorker), self._connection():
            return future.result()
        return if_workers_die()

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        tasks, pending = (partial(function, item) for item in items), deque[tuple[Any, Any]]()
        while True:
            for task in itertools.islice(tasks, self._room(len(pending))):
                pending.append((self._submit(task, priority=1), task))
            if not pending:
                return
            yield self._result(*pending.popleft())

    def run(self, jobs: Iterable[Job], recipe: Recipe, progress: JobProgress) -> Results:
        # A task's result, unlike scattered data, is made again if its worker dies.
        shared = self._submit(partial(pickle.loads, pickle.dumps(recipe)))
        remaining, pending = iter(jobs), dict[Any, Job]()
        while True:
            for job in itertools.islice(remaining, self._room(len(pending))):
                pending[self._submit(partial(run_job, job), shared)] = job
            if not pending:
                return
            future = next(self._dask.as_completed(list(pending), loop=self._client.loop))
            job, cause = pending.pop(future), "every worker that took it died; out of memory?"
            yield job, self._result(future, partial(FileError, job.scan.path, cause))

    def close(self) -> None:
        self._client.close()

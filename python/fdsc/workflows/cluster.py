"""Run jobs on a Dask cluster that shares this machine's file system."""

import itertools
import logging
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from fdsc.io.errors import FileError
from fdsc.workflows.job import Job, JobProgress, Results, Runner, run_job
from fdsc.workflows.recipe import Recipe

KILLED = "every worker that took it died; out of memory?"
CONNECT_SECONDS = 10
TASKS_PER_THREAD = 2  # sent ahead, so that no worker waits; all else stays unread on disk


class Cluster(Runner):
    """Keeps a bounded number of tasks on a ``dask.distributed`` scheduler.

    Dask repeats the tasks of a worker that dies, and in the end gives up on all of them. Each is
    then tried once more with no other in flight, so that only the one at fault fails.
    """

    is_remote = True

    def __init__(self, address: str, notify: Callable[[str], None]) -> None:
        try:
            import distributed
        except ImportError:
            raise ValueError("--scheduler needs Dask: pip install 'fdsc[dask]'") from None
        for name in ("distributed", "distributed.client"):  # we report their errors in one line
            logging.getLogger(name).setLevel(logging.CRITICAL)
        self._address, self._dask = address, distributed
        self._in_flight: set[Any] = set()
        if not address.strip():  # Dask would start a cluster of its own
            raise ValueError("the scheduler's address is empty")
        if address.startswith(("http://", "https://")):
            raise ValueError(f"{address}: that is a dashboard; the scheduler is at tcp://HOST:8786")
        try:
            self._client = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except OSError, ValueError:
            raise ConnectionError(f"{address}: no Dask scheduler answers there") from None
        if not self._client.nthreads():
            notify(f"{address}: waiting for a worker")

    @contextmanager
    def _connection(self) -> Iterator[None]:
        try:
            yield
        except ImportError as error:
            raise ValueError(f"{self._address}: a worker cannot import {error.name}") from None
        except CancelledError, OSError, self._dask.client.ClosedClientError:
            cause = "lost the scheduler; run again to resume"
            raise ConnectionError(f"{self._address}: {cause}") from None

    def _room(self, pending: int) -> int:
        """Return how many more tasks to send. Workers may have come or gone."""
        with self._connection():
            threads = int(sum(self._client.nthreads().values()))
        return max(0, TASKS_PER_THREAD * max(1, threads) - pending)

    def _submit(self, task: Callable[..., Any], *futures: Any, priority: int = 0) -> Any:
        with self._connection():
            future = self._client.submit(task, *futures, pure=False, priority=priority)
        self._in_flight.add(future)
        return future

    def _result(self, future: Any, again: Callable[[], Any], if_killed: Callable[[], Any]) -> Any:
        """Return the result of `future`, or of the one that `again` submits in its place."""
        with self._connection():
            with suppress(self._dask.KilledWorker):
                return self._collect(future)
            for _ in self._dask.as_completed(self._in_flight, loop=self._client.loop):
                pass
            with suppress(self._dask.KilledWorker):
                return self._collect(again())
        return if_killed()

    def _collect(self, future: Any) -> Any:
        self._in_flight.discard(future)
        return future.result()

    def map(
        self,
        function: Callable[[Any], Any],
        items: Iterable[Any],
        if_killed: Callable[[Any, str], Any],
    ) -> Iterator[Any]:
        def submit(item: Any) -> Any:
            return self._submit(partial(function, item), priority=1)

        remaining, pending = iter(items), deque[tuple[Any, Any]]()
        while True:
            for item in itertools.islice(remaining, self._room(len(pending))):
                pending.append((submit(item), item))
            if not pending:
                return
            future, item = pending.popleft()
            yield self._result(future, partial(submit, item), partial(if_killed, item, KILLED))

    def run(self, jobs: Iterable[Job], recipe: Recipe, progress: JobProgress) -> Results:
        # A task's result, unlike scattered data, is made again if its worker dies.
        unpack, shared = partial(pickle.loads, pickle.dumps(recipe)), None

        def submit(job: Job) -> Any:
            nonlocal shared
            if shared is None or shared.status == "error":  # it was blamed for a death too
                shared = self._submit(unpack)
            return self._submit(partial(run_job, job), shared)

        remaining, pending = iter(jobs), dict[Any, Job]()
        while True:
            for job in itertools.islice(remaining, self._room(len(pending))):
                pending[submit(job)] = job
            if not pending:
                return
            future = next(self._dask.as_completed(list(pending), loop=self._client.loop))
            job = pending.pop(future)
            killed = partial(FileError, job.scan.path, KILLED)
            yield job, self._result(future, partial(submit, job), killed)

    def close(self) -> None:
        self._client.close()

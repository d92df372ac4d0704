"""Work off the GUI thread, whose outcome reaches the GUI only if it is still wanted."""

from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from qtpy.QtCore import QObject, Qt, Signal

Job = Callable[[Callable[[float], None]], Any]  # takes a progress callback


class Worker(QObject):
    """Runs jobs in turn on one thread. A new job takes the place of any that still waits."""

    advanced = Signal(float)
    failed = Signal(str)
    _posted = Signal(int, object)

    def __init__(self) -> None:
        super().__init__()
        self._pool = ThreadPoolExecutor(1, "fdsc")
        self._latest: Future[None] = Future()
        self._cancellations = 0
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def start(self, job: Job, receive: Callable[[Any], None]) -> None:
        """`receive` gets the job's result, on the GUI thread."""
        self._latest.cancel()
        self._latest = self._pool.submit(self._run, job, receive, self._cancellations)

    def cancel(self) -> None:
        """Stop all jobs so far. Nothing more is heard from them."""
        self._latest.cancel()
        self._cancellations += 1

    def _run(self, job: Job, receive: Callable[[Any], None], cancellations: int) -> None:
        def progress(share: float) -> None:
            if cancellations != self._cancellations:
                raise CancelledError
            self._posted.emit(cancellations, partial(self.advanced.emit, share))

        try:
            outcome = partial(receive, job(progress))
        except Exception as error:  # a lazy array may raise anything
            outcome = partial(self.failed.emit, str(error) or repr(error))
        self._posted.emit(cancellations, outcome)

    def _deliver(self, cancellations: int, outcome: Callable[[], None]) -> None:
        if cancellations == self._cancellations:
            outcome()

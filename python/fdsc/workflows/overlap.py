"""Read ahead of the denoiser and write behind it, a few slices at a time."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future
from queue import SimpleQueue
from threading import Semaphore
from typing import Any

from fdsc.io.cache import pixels_in_flight
from fdsc.io.phases import Phases
from fdsc.io.plane import Array
from fdsc.io.scan import Scan, Stack

MAX_DEPTH = 64


def overlap_depth(scan: Scan, threads: int) -> int:
    """Return how many slices to keep in flight: none, if they are very large."""
    largest = max(math.prod(grid.shape[1:]) for grid in scan.grids)
    return min(MAX_DEPTH, pixels_in_flight(threads) // largest)


class ReadAhead(Sequence[Array]):
    """A stack that, once it is read in order, fetches the next slices on another thread."""

    def __init__(self, stack: Stack | Phases, executor: Executor, depth: int) -> None:
        self._stack, self._executor, self._depth = stack, executor, depth
        self._fetched: dict[int, Future[Array]] = {}
        self._last: int | None = None

    def __len__(self) -> int:
        return len(self._stack)

    def __getitem__(self, index: Any) -> Any:
        fetched = self._fetched.pop(index, None)
        values = fetched.result() if fetched else self._stack[index]
        upcoming = range(len(self))[index + 1 :][: self._depth] if self._last == index - 1 else ()
        self._fetched = {
            i: self._fetched.get(i) or self._executor.submit(self._stack.__getitem__, i)
            for i in upcoming
        }
        self._last = index
        return values


def write_behind(
    slices: Iterable[Array],
    write: Callable[[Iterator[Array]], None],
    executor: Executor,
    depth: int,
) -> None:
    """Compute `slices` on this thread, which answers Ctrl-C, while `write` runs on another."""
    queue: SimpleQueue[Array | BaseException] = SimpleQueue()
    room = Semaphore(depth)

    def received() -> Iterator[Array]:
        while not isinstance(item := queue.get(), StopIteration):
            if isinstance(item, BaseException):
                raise item
            room.release()
            yield item

    try:
        writer = executor.submit(write, received())
        writer.add_done_callback(lambda _: room.release())
        for values in slices:
            room.acquire()
            if writer.done():
                break
            queue.put(values)
        queue.put(StopIteration())
        writer.result()
    finally:
        queue.put(CancelledError())

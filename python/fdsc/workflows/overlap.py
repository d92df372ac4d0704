"""Read ahead of the denoiser and write behind it, a few slices at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future
from queue import SimpleQueue
from threading import Semaphore
from typing import Any

from fdsc.io.plane import Array
from fdsc.io.scan import Stack

MAX_PIXELS = 2**22  # of a slice; larger ones are not worth the memory of extra copies
DEPTH = 2  # slices in flight on either side; trades memory for tolerance of a slow disk


class ReadAhead(Sequence[Array]):
    """A stack that, once it is read in order, fetches the next slices on another thread."""

    def __init__(self, stack: Stack, executor: Executor) -> None:
        self._stack, self._executor = stack, executor
        self._fetched: dict[int, Future[Array]] = {}
        self._last: int | None = None

    def __len__(self) -> int:
        return len(self._stack)

    def __getitem__(self, index: Any) -> Any:
        fetched = self._fetched.pop(index, None)
        values = fetched.result() if fetched else self._stack[index]
        upcoming = range(len(self))[index + 1 :][:DEPTH] if self._last == index - 1 else ()
        self._fetched = {
            i: self._fetched.get(i) or self._executor.submit(self._stack.__getitem__, i)
            for i in upcoming
        }
        self._last = index
        return values


def write_behind(
    slices: Iterable[Array], write: Callable[[Iterator[Array]], None], executor: Executor
) -> None:
    """Compute `slices` on this thread, which answers Ctrl-C, while `write` runs on another."""
    queue: SimpleQueue[Array | BaseException] = SimpleQueue()
    room = Semaphore(DEPTH)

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

"""What a scan keeps between reads, without tying it to one process."""

import os
import threading
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any

from fdsc import _core
from fdsc._stream import PIXELS_A_THREAD

MOST_THREADS = 8  # one thread that writes cannot keep up with more
MOST_KEPT = 1024  # slices, however small they are


def pixels_in_flight(threads: int) -> int:
    """Return how much to read ahead of the denoiser, and how much may wait to be written."""
    return PIXELS_A_THREAD * min(threads, MOST_THREADS)


@cache
def between_read_and_write(pixels: int) -> int:
    """Return how many slices of this size a stream may read before it has written the first."""
    threads = _core.default_threads()
    batch = PIXELS_A_THREAD * (threads + 2)  # with room for its neighbours
    return min(MOST_KEPT, max(1, (batch + 2 * pixels_in_flight(threads)) // pixels))


class Cache[T]:
    """The latest few values that were made. It is pickled empty, and is safe across a fork."""

    def __init__(self, capacity: int = 1) -> None:
        self._capacity = capacity
        self._values: dict[Hashable, T] = {}
        # One for each process: a child would wait for ever on one that a thread of its parent held.
        self._locks: dict[int, threading.Lock] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, (self._capacity,)

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """Return the value for `key`. If it is not held, one thread makes it while others wait."""
        if (value := self.peek(key)) is not None:
            return value
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            if (value := self.peek(key)) is None:
                self._make_room()  # first, since a value may be a whole volume
                value = self.put(key, make())
            return value

    def peek(self, key: Hashable) -> T | None:
        """Return a value if it is held."""
        return self._values.get(key)

    def put(self, key: Hashable, value: T) -> T:
        """Hold a value, and return it."""
        self._make_room()
        self._values[key] = value
        return value

    def pop(self, key: Hashable) -> T | None:
        """Return a value if it is held, and forget it."""
        return self._values.pop(key, None)

    def _make_room(self) -> None:
        if (excess := len(self._values) + 1 - self._capacity) > 0:
            for oldest in list(self._values)[:excess]:
                self.pop(oldest)

    def clear(self) -> None:
        """Forget all values."""
        self._values.clear()

"""What a scan keeps between reads, without tying it to one process."""

import os
import threading
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Cache(Generic[T]):
    """The latest few values that were made. It is pickled empty, and is safe across a fork."""

    def __init__(self, capacity: int = 1) -> None:
        self._capacity = capacity
        self._values: dict[Hashable, T] = {}
        # One for each process: a child would wait for ever on one that a thread of its parent held.
        self._locks: dict[int, threading.Lock] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, (self._capacity,)

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """Return the value for `key`, making it if it is not held."""
        if (value := self._values.get(key)) is not None:
            return value
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            if (value := self._values.get(key)) is None:
                for oldest in list(self._values)[::-1][self._capacity - 1 :]:
                    self.drop(oldest)
                value = self._values[key] = make()
            return value

    def drop(self, key: Hashable) -> None:
        """Forget one value."""
        self._values.pop(key, None)

    def clear(self) -> None:
        """Forget all values."""
        self._values.clear()

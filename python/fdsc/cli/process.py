"""The command's own process: quick to start and end, safe to stop, and safe without streams."""

import atexit
import gc
import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

_STOP_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")  # the last is Ctrl-Break, on Windows
_STOPS = [stop for stop in signal.Signals if stop.name in _STOP_NAMES]
_NEW_OBJECTS = 20_000  # between collections; trades the memory of cycles for time


class Stopped(KeyboardInterrupt):
    """A signal asks the run to end, so that it cleans up on its way out."""

    def __init__(self, number: int) -> None:
        self.status = 128 + number


@contextmanager
def stoppable() -> Iterator[None]:
    """Raise `Stopped` for the first signal. One that is ignored, as under nohup, stays so."""
    defaults = (signal.SIG_DFL, signal.default_int_handler)
    handlers = {stop: handler for stop in _STOPS if (handler := signal.getsignal(stop)) in defaults}
    if threading.current_thread() is not threading.main_thread():
        handlers = {}

    def on_signal(number: int, frame: object) -> None:
        for stop in handlers:  # a second one must not cut the cleaning short
            signal.signal(stop, signal.SIG_IGN)
        raise Stopped(number)

    try:
        for stop in handlers:
            signal.signal(stop, on_signal)
        yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)


@contextmanager
def quiet_libraries() -> Iterator[None]:
    """Drop what the format libraries warn and log, since it quotes header values."""
    sink = logging.NullHandler()
    logging.root.addHandler(sink)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.root.removeHandler(sink)


def spare_collector() -> None:
    """Keep the garbage collector from going through all that is imported, over and over."""
    gc.set_threshold(_NEW_OBJECTS)
    atexit.register(gc.freeze)


def fill_closed_streams() -> None:
    """Keep a result from being opened as descriptor 1 or 2, where a library may print."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)


def enable_terminal_codes() -> None:
    """Have Windows' console obey the code that clears a progress bar, rather than print it."""
    if sys.platform == "win32":
        import colorama

        colorama.just_fix_windows_console()

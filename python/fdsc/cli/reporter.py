"""All that the command shows. Nothing that goes wrong in showing it stops a run."""

import errno
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

_CLEAR_LINE = "\r\033[K"
_READER_GONE = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


class Reporter:
    """Writes lines of plain text, and a progress bar if standard error is a terminal.

    Attributes
    ----------
    is_unheard : bool
        Standard output has failed, or its reader has gone.
    """

    def __init__(self) -> None:
        self.is_unheard = False
        self._out: TextIO | None = sys.stdout
        self._err: TextIO | None = sys.stderr
        self.shows_progress = self._err is not None and self._err.isatty()

    def show(self, *lines: str) -> None:
        """Write to standard output."""
        if self.is_unheard:
            return
        self._write_error("")
        try:
            _write(self._out, "".join(f"{_printable(line)}\n" for line in lines))
        except OSError as error:
            self.is_unheard = True
            if error.errno not in _READER_GONE:  # as in `fdsc info disc | head`
                self.complain(f"standard output: {error.strerror}")

    def complain(self, line: str, program: str = "fdsc") -> None:
        """Write one line to standard error."""
        self._write_error(f"{program}: {_printable(line)}\n")

    def _write_error(self, text: str) -> None:
        with suppress(OSError):
            _write(self._err, _CLEAR_LINE * self.shows_progress + text)

    @contextmanager
    def progress(self, label: str) -> Iterator[Callable[[float], None]]:
        """Give a callback that shows a fraction."""
        bar: Any = None

        def update(fraction: float) -> None:
            nonlocal bar
            with suppress(OSError, ValueError):
                if bar is None:
                    from tqdm import tqdm

                    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
                    bar = tqdm(
                        desc=label, total=1, bar_format=layout, leave=False, miniters=0, position=0
                    )
                bar.update(min(fraction, 1.0) - bar.n)

        try:
            yield update if self.shows_progress else lambda fraction: None
        finally:
            if bar is not None:
                with suppress(OSError, ValueError):
                    bar.close()


def _write(stream: TextIO | None, text: str) -> None:
    if stream is None or stream.closed:
        return
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except OSError:
        with suppress(OSError):
            stream.close()  # or Python would try again at exit, and end with status 120
        raise


def _printable(text: str) -> str:
    """Escape control characters, so that a file's name or header cannot drive the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)

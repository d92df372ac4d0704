"""What the command shows: safe lines of text, and a progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


def printable(text: str) -> str:
    """Escape control characters, so that a file's name or header cannot drive the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def say(line: str) -> None:
    """Print one line on standard error, in place of any progress bar."""
    _clear_bar()
    print(printable(line), file=sys.stderr)


def show(line: str) -> None:
    """Print one line on standard output, in place of any progress bar."""
    _clear_bar()
    print(printable(line), flush=True)


def _clear_bar() -> None:
    if sys.stderr.isatty():
        print("\r\033[K", end="", file=sys.stderr, flush=True)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Give a callback that shows a fraction on standard error, if that is a terminal."""
    bar: Any = None

    def update(fraction: float) -> None:
        nonlocal bar
        if bar is None:
            from tqdm import tqdm

            layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
            bar = tqdm(
                desc=label, total=1.0, bar_format=layout, leave=False, miniters=0, position=0
            )
        bar.update(min(fraction, 1.0) - bar.n)

    try:
        yield update if sys.stderr.isatty() else lambda fraction: None
    finally:
        if bar is not None:
            bar.close()

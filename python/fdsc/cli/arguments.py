"""Types and options that several commands share."""

import argparse
import math
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from fdsc._errors import FileError


def path(text: str) -> Path:
    """Parse a path. An empty one, as from an unset variable, must not mean this folder."""
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(text)


def output_path(text: str, source: Path) -> Path:
    """Parse the name of a result. A `Path` would forget the slash that asks for a folder."""
    if text.endswith(("/", os.sep)) and source.is_file():
        raise FileError(Path(text), "is a folder, but the result is a file; add a file name")
    return Path(text)


def output_text(text: str) -> str:
    """Check the name of a result, and keep it as it was typed for `output_path`."""
    path(text)
    return text


def count(text: str) -> int:
    """Parse a whole number above zero."""
    if not text.strip().isdecimal() or not 0 < int(text) < 2**31:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def amount(text: str) -> float:
    """Parse a finite number that is not negative."""
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of 0 or more, such as 1.5")
    return value


def length(text: str) -> float:
    """Parse a finite number above zero."""
    with suppress(argparse.ArgumentTypeError):
        if value := amount(text):
            return value
    raise argparse.ArgumentTypeError(f"{text!r} is not a length in mm above zero, such as 0.5")


def add_threads(parser: Any) -> None:
    """Add ``--threads`` to a parser or a group."""
    purpose = "the number of CPU threads (default: every available core)"
    parser.add_argument("--threads", type=count, metavar="N", help=purpose)


def add_spacing(parser: Any) -> None:
    """Add ``--spacing``."""
    purpose = "the slice spacing and the pixel size in mm (default: from the header)"
    parser.add_argument("--spacing", nargs=3, metavar=("Z", "Y", "X"), type=length, help=purpose)


def add_window(parser: Any, purpose: str, otherwise: str) -> None:
    """Add ``--window``."""
    purpose += f", as its two ends, not level and width (default: -160 240 for HU, {otherwise})"
    parser.add_argument("--window", nargs=2, metavar=("LOW", "HIGH"), type=float, help=purpose)


def add_overwrite(parser: Any) -> None:
    """Add ``--overwrite``."""
    purpose = "replace an earlier result; an original scan is never replaced"
    parser.add_argument("--overwrite", action="store_true", help=purpose)

"""Types and options that several commands share."""

import argparse
import math
from contextlib import suppress
from pathlib import Path


def path(text: str) -> Path:
    """Parse a path. An empty one, as from an unset variable, must not mean this folder."""
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(text)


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


def add_threads(parser: argparse.ArgumentParser) -> None:
    """Add ``--threads``."""
    parser.add_argument("--threads", type=count, metavar="N", help="default: every available core")


def add_spacing(parser: argparse.ArgumentParser) -> None:
    """Add ``--spacing``."""
    purpose = "the voxel size in mm, in place of the scan's own"
    parser.add_argument("--spacing", nargs=3, metavar=("Z", "Y", "X"), type=length, help=purpose)


def add_window(parser: argparse.ArgumentParser, purpose: str) -> None:
    """Add ``--window``."""
    parser.add_argument("--window", nargs=2, metavar=("LOW", "HIGH"), type=float, help=purpose)


def add_overwrite(parser: argparse.ArgumentParser) -> None:
    """Add ``--overwrite``."""
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier result")

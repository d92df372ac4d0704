"""Read CT from files, and write results back like their source.

Examples
--------
>>> scan = fdsc.io.read("scan")  # doctest: +SKIP
>>> clean = fdsc.denoise(scan.values, spacing=scan.spacing)  # doctest: +SKIP
>>> fdsc.io.write("clean", clean, like=scan)  # doctest: +SKIP
"""

from fdsc.io.errors import FileError, NotAScanError
from fdsc.io.marks import Mark
from fdsc.io.output import atomic
from fdsc.io.phases import Phases
from fdsc.io.scan import Scan, Stack
from fdsc.io.search import find, read
from fdsc.io.writing import write

__all__ = [
    "FileError",
    "Mark",
    "NotAScanError",
    "Phases",
    "Scan",
    "Stack",
    "atomic",
    "find",
    "read",
    "write",
]

"""Read CT from files, and write results with the format and the header of their source.

`read` opens one scan, `find` searches a tree of folders, and `write` saves a result.

Examples
--------
>>> import numpy as np
>>> import fdsc
>>> np.save("noisy.npy", np.random.default_rng(0).normal(40, 20, (2, 64, 64)))
>>> scan = fdsc.io.read("noisy.npy")
>>> clean = fdsc.denoise(scan.values, spacing=scan.spacing)
>>> fdsc.io.write("clean.nii.gz", clean, like=scan)
>>> fdsc.io.read("clean.nii.gz").shape
(2, 64, 64)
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

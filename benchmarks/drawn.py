"""What the benchmarks share with the tests: drawn images, and following the manual."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "python"))
import manual
import materials
import projections
from scan_files import save_series
from synthetic import SHARP, SOFT, body, ct_noise, decibels, rms

__all__ = [
    "SHARP",
    "SOFT",
    "body",
    "ct_noise",
    "decibels",
    "manual",
    "materials",
    "projections",
    "rms",
    "save_series",
]

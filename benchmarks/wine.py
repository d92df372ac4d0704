"""Compares the Windows wheel under Wine with the Linux build: the pixels, and then the speed.

It needs fdsc installed here, and the Windows Python that `.ci/run windows` leaves. The two systems
take turns, so that a change in the machine's load falls on both. The times go into the manual.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np

import fdsc

ROOT = Path(__file__).resolve().parents[1]
PYTHONS = {
    "linux": [sys.executable],
    "wine": [ROOT / ".ci/wine", ROOT / "build-ci/python-win-64/python.exe"],
}
CASES = {
    "default": {},
    "fast": {"preset": "fast"},
    "grouped": {"method": "grouped"},
    "fdsc2": {"method": "fdsc2"},
}
TIMED = ("default", "fast", "grouped")  # FD-SC2 would take many minutes
TOLERANCE = 0.02  # HU, on average: the two maths libraries round differently
TURNS, CALLS = 3, 5


def work(folder: Path, calls: int) -> None:
    """Denoise the image in `folder` in each way, and leave the best times there, or the pixels."""
    image, results = np.load(folder / "image.npy"), {}
    for name, options in CASES.items():
        call = partial(fdsc.Denoiser(**options), image)
        if calls == 0:
            results[name] = call()
        elif name in TIMED:
            results[f"{name} seconds"] = min(timeit.repeat(call, number=1, repeat=calls))
    np.savez(folder / "results.npz", **results)


def on(system: str, shape: tuple[int, int], calls: int, **variables: str) -> dict[str, np.ndarray]:
    slices, side = shape
    y, x = np.ogrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    body = np.where(np.hypot(y, x) < 0.8, 60 * (np.sin(20 * x * y) > 0), -1000)
    image = body + np.random.default_rng(0).normal(0, 25, (slices, side, side))
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "image.npy"), image.astype(np.float32))
        command = [*PYTHONS[system], __file__, "--work", folder, str(calls)]
        subprocess.run(command, env=os.environ | variables, check=True)
        with np.load(Path(folder, "results.npz")) as results:
            return dict(results)


def compare_pixels() -> None:
    print("| Kernels | Case | Mean difference, HU | Largest |\n|---|---|---|---|")
    for level in fdsc.instruction_sets():
        linux, wine = (on(system, (1, 128), 0, FDSC_SIMD=level) for system in PYTHONS)
        for name in CASES:
            difference = abs(linux[name] - wine[name])
            print(f"| {level} | {name} | {difference.mean():.2g} | {difference.max():.2g} |")
            if not difference.mean() < TOLERANCE:
                sys.exit("Windows gives other pixels than Linux.")


def compare_speed() -> None:
    from results import print_table  # the Windows Python runs this file too, and needs none of it

    rows = []
    for slices in (1, 8):
        turns = [[on(system, (slices, 512), CALLS) for system in PYTHONS] for _ in range(TURNS)]
        for name in TIMED:
            linux, wine = np.min([[run[f"{name} seconds"] for run in turn] for turn in turns], 0)
            times = [f"{1000 * linux:.1f}", f"{1000 * wine:.1f}", f"{wine / linux:.2f}"]
            rows.append([str(slices), name, *times])
    header = ["Slices", "Case", "Linux, ms", "Wine, ms", "Ratio"]
    print_table("Time under Wine and on Linux", header, rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pixels-only", action="store_true", help="time nothing")
    parser.add_argument("--work", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.work:
        work(Path(args.work[0]), int(args.work[1]))
    else:
        compare_pixels()
        if not args.pixels_only:
            compare_speed()

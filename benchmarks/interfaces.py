"""A repeated call with a given noise model, through C++, C and Python, at two sizes of slice.

It builds benchmarks/native, so it needs CMake; install fdsc from the same source first.
"""

import subprocess
import tempfile
import timeit
from pathlib import Path

import numpy as np

import fdsc
import scans
from results import FOLDER, print_table

PRESETS = ("fast", "balanced", "best")
SIDES = (512, 128)
ROUNDS = 3  # the three interfaces take turns, so that a busy moment does not fall on one
CALLS = 15


def build() -> Path:
    folder = FOLDER / "native"
    source = Path(__file__).with_name("native")
    for command in (["-S", source, "-B", folder], ["--build", folder, "-j2"]):
        subprocess.run(["cmake", *command], check=True, stdout=subprocess.DEVNULL)
    return folder / "time_slice"


def seconds(program: Path, image: scans.Volume, preset: str, threads: int) -> list[float]:
    """The least median time of a call through C++, C and Python."""
    denoiser = fdsc.Denoiser(preset=preset, noise=fdsc.estimate_noise(image), threads=threads)
    denoiser(image)
    rounds = []
    with tempfile.NamedTemporaryFile() as file:
        image.tofile(file.name)
        command = [
            program,
            file.name,
            *map(str, (len(image), PRESETS.index(preset), threads, CALLS)),
        ]
        for _ in range(ROUNDS):
            native = map(float, subprocess.check_output(command).split())
            python = timeit.repeat(lambda: denoiser(image), repeat=CALLS, number=1)
            rounds.append([*native, np.median(python)])
    return list(np.min(rounds, axis=0))


def row(program: Path, image: scans.Volume, preset: str, threads: int) -> list[str]:
    centres = (slice((len(image) - side) // 2, (len(image) + side) // 2) for side in SIDES)
    large, small = (seconds(program, image[c, c].copy(), preset, threads) for c in centres)
    pixel_ratio = small[0] / large[0] * (SIDES[0] / SIDES[1]) ** 2
    times = (" / ".join(f"{1e3 * value:.2f}" for value in size) for size in (large, small))
    return [preset, str(threads), *times, f"{pixel_ratio:.2f}"]


if __name__ == "__main__":
    scan = scans.load("low-dose/abdomen")[0]
    timer = build()
    thread_counts = sorted({1, fdsc.default_threads()})
    print_table(
        "A repeated call, in ms: C++ / C / Python",
        [
            "Preset",
            "Threads",
            *(f"{s}×{s}" for s in SIDES),
            "Cost of a pixel in C++, small / large",
        ],
        (row(timer, scan, preset, threads) for preset in PRESETS for threads in thread_counts),
    )

"""How time follows the input and the number of threads."""

from collections.abc import Callable
from functools import partial

import numpy as np

import fdsc
import scans
from baselines.fast_bm3d import as_frames, bm3dcpu
from native_calls import native_seconds, program
from results import print_table
from timing import duration, seconds

PRESETS = ("fast", "balanced", "best")
SIDES = (512, 1024, 2048, 5000)


def tiled(plane: scans.Volume, side: int) -> scans.Volume:
    return np.tile(plane, (10, 10))[:side, :side].copy()


def inputs(volume: scans.Volume) -> dict[str, scans.Volume]:
    plane, random = volume[6], np.random.default_rng(0)
    return {
        "512×512": plane,
        "64×64": plane[200:264, 200:264].copy(),
        "333×777": np.tile(plane, 2)[90:423, :777].copy(),
        "1024×1024": tiled(plane, 1024),
        "5,000×5,000": tiled(plane, 5000),
        "96 slices": np.resize(volume, (96, 512, 512)),
        "int16": plane.astype(np.int16),
        "A strided view": np.asfortranarray(volume)[6, ::-1],
        "Very low noise": fdsc.denoise(plane, strength=4),
        "200 HU more noise": plane + random.normal(0, 200, plane.shape).astype(np.float32),
        "No air": np.pad(plane[330:400, 130:390], ((0, 442), (0, 252)), "symmetric"),
    }


def input_row(name: str, image: scans.Volume) -> list[str]:
    peer = partial(bm3dcpu, as_frames(image), 4)
    ours, theirs = seconds(partial(fdsc.denoise, image), peer, rounds=2 if image.size > 1e7 else 15)
    return [name, duration(ours), duration(theirs), f"{theirs / ours:.1f}×"]


def in_turns(*runs: Callable[[], list[float]]) -> np.ndarray:
    """The best time of each through C++ or C. They reuse their output, so no page is new."""
    return np.min([[min(run()) for run in runs] for _ in range(2)], axis=0)


def calls_for(image: scans.Volume, feature: str) -> int:
    return 1 if image.size > 2e6 or feature == "fdsc2" else 5


def size_row(plane: scans.Volume, preset: str) -> list[str]:
    images = [tiled(plane, side) for side in SIDES]
    runs = (partial(native_seconds, preset, image, calls_for(image, preset)) for image in images)
    each_pixel = in_turns(*runs) / np.square(SIDES)
    spread = max(each_pixel) / min(each_pixel)
    return [f"`{preset}`", *(f"{1e9 * time:.1f}" for time in each_pixel), f"{spread:.2f}×"]


def thread_row(name: str, image: scans.Volume, feature: str = "balanced") -> list[str]:
    calls = calls_for(image, feature)
    one, two = in_turns(
        *(partial(native_seconds, feature, image, calls, threads=n) for n in (1, 2))
    )
    serial = max(2 * two / one - 1, 0)  # Amdahl's law, solved for two threads
    return [name, f"{one / two:.2f}×", f"{serial:.1%}", f"{32 / (1 + 31 * serial):.0f}×"]


if __name__ == "__main__":
    program()
    series = np.maximum(scans.load("low-dose/chest-nodule"), -1024)
    cases = inputs(series)
    print_table(
        "One default call",
        ["Input", "fdsc", "`bm3dcpu`, step 4", "Ratio"],
        (input_row(*case) for case in cases.items()),
    )
    print_table(
        "Nanoseconds for a pixel of one slice",
        ["", *(f"{side:,}²" for side in SIDES), "Most over least"],
        (size_row(series[6], preset) for preset in PRESETS),
    )
    print_table(
        "Two threads against one",
        ["Work", "Speed", "Serial share", "32 cores by Amdahl's law"],
        [
            thread_row("96 slices", cases["96 slices"]),
            thread_row("5,000×5,000", cases["5,000×5,000"]),
            thread_row("One slice, FD-SC2", series[:1], "fdsc2"),
            thread_row("One slice", cases["512×512"]),
        ],
    )

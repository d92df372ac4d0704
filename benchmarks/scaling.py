"""How time follows the input, the number of threads, and the size of a repeated call."""

import os
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np

import fdsc
import scans
from baselines.fast_bm3d import as_frames, bm3dcpu
from native_calls import native_seconds, program
from results import print_table
from timing import duration, in_new_process, seconds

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
        "320 slices": np.resize(volume, (320, 512, 512)),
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
    return np.min([[min(run()) for run in runs] for _ in range(3)], axis=0)


def calls_for(image: scans.Volume, feature: str) -> int:
    return 1 if image.size > 2e6 or feature == "fdsc2" else 5


def size_row(plane: scans.Volume, preset: str, *flags: str) -> list[str]:
    images = [tiled(plane, side) for side in SIDES]
    runs = (
        partial(native_seconds, preset, image, calls_for(image, preset), *flags) for image in images
    )
    each_pixel = in_turns(*runs) / np.square(SIDES)
    name = f"`{preset}`{', with a noise model' * bool(flags)}"
    spread = max(each_pixel) / min(each_pixel)
    return [name, *(f"{1e9 * time:.1f}" for time in each_pixel), f"{spread:.2f}×"]


def idle_share(image: scans.Volume, options: dict[str, str]) -> float:
    """How long one of two threads waits, over the work: the serial share and all imbalance."""
    source = f"""
import sys, time, numpy, fdsc
image, denoiser = numpy.load(sys.argv[1]), fdsc.Denoiser(threads=2, **{options})
denoiser(image)
wall, busy = time.perf_counter(), time.process_time()
denoiser(image)
print(2 * (time.perf_counter() - wall) / (time.process_time() - busy) - 1)
"""
    asleep = os.environ | {"OMP_WAIT_POLICY": "passive", "OPENBLAS_NUM_THREADS": "1"}
    return min(in_new_process(source, image, env=asleep) for _ in range(2))


def thread_row(name: str, image: scans.Volume, feature: str = "balanced") -> list[str]:
    calls = calls_for(image, feature)
    one, two = in_turns(
        *(partial(native_seconds, feature, image, calls, threads=n) for n in (1, 2))
    )
    serial = idle_share(image, {"method" if feature == "fdsc2" else "preset": feature})
    return [name, f"{one / two:.2f}×", f"{serial:.1%}", f"{32 / (1 + 31 * serial):.0f}×"]


def repeated_row(plane: scans.Volume, preset: str) -> list[str]:
    times = []
    crop = plane[192:320, 192:320].copy()
    for image in (plane, crop, np.pad(crop, (0, 384), "symmetric")):
        denoiser = fdsc.Denoiser(preset=preset, noise=fdsc.estimate_noise(image))
        python = min(timeit.repeat(partial(denoiser, image), repeat=30, number=1))
        times.append([python, *native_seconds(preset, image, 30, "prepared")])
    cells = (" / ".join(f"{1e3 * time:.2f}" for time in size) for size in times[:2])
    ratios = (f"{16 * times[1][1] / large[1]:.2f}×" for large in times[::2])
    return [f"`{preset}`", *cells, *ratios]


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
        (size_row(series[6], preset, *flags) for preset in PRESETS for flags in ([], ["prepared"])),
    )
    print_table(
        "Two threads against one",
        ["Work", "Speed", "Serial share, at most", "32 cores by Amdahl's law"],
        [
            thread_row("320 slices", cases["320 slices"]),
            thread_row("320 slices, `fast`", cases["320 slices"], "fast"),
            thread_row("5,000×5,000", cases["5,000×5,000"]),
            thread_row("4 slices, FD-SC2", series[:4], "fdsc2"),
            thread_row("One slice", cases["512×512"]),
        ],
    )
    print_table(
        "A repeated call with a given noise model, ms in Python / C++ / C",
        [
            "",
            "512×512",
            "Its middle 128×128",
            "A pixel's cost, over the slice's",
            "Over the crop's, mirrored to 512×512",
        ],
        (repeated_row(series[6], preset) for preset in PRESETS),
    )

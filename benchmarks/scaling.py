"""How time follows the input, the number of threads, and the size of a repeated call."""

import os
import timeit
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


def rounds_for(image: scans.Volume) -> int:
    return 3 if image.size > 2e6 else 15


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
    ours, theirs = seconds(partial(fdsc.denoise, image), peer, rounds=rounds_for(image))
    return [name, duration(ours), duration(theirs), f"{theirs / ours:.1f}×"]


def size_row(plane: scans.Volume, preset: str, given: bool) -> list[str]:
    """The sizes take turns, and in each round the small ones run more often."""
    noise = fdsc.estimate_noise(plane) if given else None
    denoiser = fdsc.Denoiser(preset=preset, noise=noise)
    call = denoiser if given else partial(fdsc.denoise, preset=preset)
    images = [tiled(plane, side) for side in SIDES]
    turns = [image for image in images for _ in range(rounds_for(image) // 3)]
    times = seconds(*(partial(call, image) for image in turns), rounds=3)
    each_pixel = [
        min(time for time, turn in zip(times, turns, strict=True) if turn is image) / image.size
        for image in images
    ]
    name = f"`{preset}`{', with a noise model' * given}"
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


def thread_row(name: str, image: scans.Volume, **options: str) -> list[str]:
    one, two = seconds(
        *(partial(fdsc.denoise, image, threads=n, **options) for n in (1, 2)),
        rounds=rounds_for(image),
    )
    serial = idle_share(image, options)
    return [name, f"{one / two:.2f}×", f"{serial:.1%}", f"{32 / (1 + 31 * serial):.0f}×"]


def repeated_row(plane: scans.Volume, preset: str) -> list[str]:
    times = []
    for image in (plane, plane[192:320, 192:320].copy()):
        denoiser = fdsc.Denoiser(preset=preset, noise=fdsc.estimate_noise(image))
        python = min(timeit.repeat(partial(denoiser, image), repeat=30, number=1))
        times.append([python, *native_seconds(preset, image, 30, "prepared")])
    cells = (" / ".join(f"{1e3 * time:.2f}" for time in size) for size in times)
    return [f"`{preset}`", *cells, f"{16 * times[1][1] / times[0][1]:.2f}×"]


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
        (size_row(series[6], preset, given) for preset in PRESETS for given in (False, True)),
    )
    print_table(
        "Two threads against one",
        ["Work", "Speed", "Serial share, at most", "32 cores by Amdahl's law"],
        [
            thread_row("320 slices", cases["320 slices"]),
            thread_row("320 slices, `fast`", cases["320 slices"], preset="fast"),
            thread_row("5,000×5,000", cases["5,000×5,000"]),
            thread_row("4 slices, FD-SC2", series[:4], method="fdsc2"),
            thread_row("One slice", cases["512×512"]),
        ],
    )
    print_table(
        "A repeated call with a given noise model, ms in Python / C++ / C",
        ["", "512×512", "128×128", "A pixel's cost, small over large"],
        (repeated_row(series[6], preset) for preset in PRESETS),
    )

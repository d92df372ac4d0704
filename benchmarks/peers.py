"""Speed beside BM3D and non-local means, in one run. Run it with `FDSC_SIMD=avx2` too."""

from functools import partial

import numpy as np

import fdsc
import scans
from baselines.fast_bm3d import as_frames, bm3dcpu
from baselines.library import tampere
from results import plot_table, print_table
from timing import duration, in_new_process, seconds

SIGMA = 35  # HU, in the timed series
HEADLINE = ("fdsc, `fast`", "fdsc, default", "fdsc, `best`", "`bm3dcpu`, step 4")
NARROW = (*HEADLINE, "`bm3dcpu`, step 8")


def fresh(image: scans.Volume, setup: str, call: str) -> float:
    """The time of a process's first call, with its imports done."""
    program = f"""
import sys, time, numpy
image = numpy.load(sys.argv[1])
{setup}
time.sleep(0.3)
start = time.perf_counter()
{call}
print(time.perf_counter() - start)
"""
    return min(in_new_process(program, image) for _ in range(5))


def times() -> dict[str, float]:
    series = scans.load("low-dose/abdomen")
    frames, ours_with = as_frames(series), partial(fdsc.denoise, series, neighbours=True)
    fast, step8, default, step4, best = np.divide(
        seconds(
            partial(ours_with, preset="fast"),
            partial(bm3dcpu, frames, 8),
            ours_with,
            partial(bm3dcpu, frames, 4),
            partial(ours_with, preset="best"),
        ),
        len(series),
    )
    (bm3d,) = seconds(lambda: tampere.bm3d(series[0], SIGMA), rounds=1)
    nlm = fresh(
        series[0],
        "from skimage.restoration import denoise_nl_means",
        f"denoise_nl_means(image, 5, 6, {0.8 * SIGMA}, sigma={SIGMA})",
    )
    return {
        "fdsc, `fast`": fast,
        "fdsc, default": default,
        "fdsc, `best`": best,
        "fdsc, default, first call": fresh(series[0], "from fdsc import denoise", "denoise(image)"),
        "`bm3dcpu`, step 8": step8,
        "`bm3dcpu`, step 4": step4,
        "Non-local means, first call": nlm,
        "BM3D (`bm3d`)": bm3d,
    }


def show(found: dict[str, float]) -> None:
    if fdsc.instruction_set() == "avx2":
        cells = [[duration(found[name]) for name in NARROW]]
        print_table("Time for a slice with AVX2 alone", NARROW, cells)
        return
    rows = [[name, f"{float(f'{1e3 * time:.3g}'):g}"] for name, time in found.items()]
    title = "Time for a slice of 512×512 pixels"
    plot_table("speed", title, ["", "Milliseconds"], rows, logarithmic=True)
    print_table("Time for a slice", HEADLINE, [[duration(found[name]) for name in HEADLINE]])


if __name__ == "__main__":
    show(times())

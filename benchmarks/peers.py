"""Quality on real quarter-dose scans, and speed beside BM3D and NLM in one run."""

import csv
import os
from functools import partial

import numpy as np
from scipy import ndimage

import fdsc
import scans
from baselines.fast_bm3d import as_frames, bm3dcpu
from baselines.library import tampere
from fdsc.evaluation import compare
from results import print_table
from timing import duration, in_new_process, seconds

HELD_OUT = "L286"  # no constant was tuned on this patient
SIGMA = 35  # HU, in the timed series


def quality(reference: fdsc.Dictionary) -> None:
    pairs = scans.pairs()
    full = np.concatenate([volume for _, volume in pairs.values()])
    held_out = np.concatenate([[HELD_OUT in name] * len(low) for name, (low, _) in pairs.items()])
    body = np.stack([ndimage.binary_fill_holes(plane > -500) for plane in full])

    def row(name: str, **options: object) -> list[str]:
        result = np.concatenate([fdsc.denoise(low, **options) for low, _ in pairs.values()])
        ssim = np.mean([compare(*pair).ssim for pair in zip(result, full, strict=True)])
        rmse = np.sqrt(np.mean((result - full)[body] ** 2))
        psnr = scans.psnr(result, full), scans.psnr(result[held_out], full[held_out])
        return [name, *(f"{value:.2f}" for value in psnr), f"{ssim:.3f}", f"{rmse:.1f}"]

    rows = [
        row("Input", strength=0),
        row("FD-SC2, built-in", method="fdsc2"),
        row("FD-SC2, from references", dictionary=reference, method="fdsc2"),
        row("`grouped`, built-in", method="grouped"),
        row("`grouped`, `best`, from references", dictionary=reference, preset="best"),
        row("`fast`", preset="fast"),
        row("Default"),
        row("`best`", preset="best"),
    ]
    with (scans.root() / "peer-scores.csv").open() as file:
        published = list(csv.DictReader(file))
    for peer in list(published[0])[3:]:
        scores = np.array([float(line[peer]) for line in published])
        rows.append([f"`{peer}`", f"{scores.mean():.2f}", f"{scores[held_out].mean():.2f}", "", ""])
    print_table(
        "Quality", ["", "PSNR, dB", "Held-out patient", "SSIM", "RMSE in the body, HU"], rows
    )


def fresh(image: scans.Volume, setup: str, call: str, level: str = "") -> float:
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
    environment = os.environ | {"FDSC_SIMD": level}
    return min(in_new_process(program, image, env=environment) for _ in range(5))


def speed() -> None:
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
    ours = "from fdsc import denoise"
    narrow_fast, narrow_default = (
        fresh(series, ours, f"denoise(image, preset={preset!r}, neighbours=True)", "avx2")
        / len(series)
        for preset in ("fast", "balanced")
    )
    nlm = fresh(
        series[0],
        "from skimage.restoration import denoise_nl_means",
        f"denoise_nl_means(image, 5, 6, {0.8 * SIGMA}, sigma={SIGMA})",
    )
    rows = [
        ("`fast`", "`bm3dcpu`, step 8", fast, step8),
        ("Default", "`bm3dcpu`, step 4", default, step4),
        ("`best`", "`bm3dcpu`, step 4", best, step4),
        ("`best`", "`bm3d`", best, bm3d),
        ("`fast`, held to AVX2", "`bm3dcpu`, step 8", narrow_fast, step8),
        ("Default, held to AVX2", "`bm3dcpu`, step 4", narrow_default, step4),
        ("Default, a process's first call", "NLM", fresh(series[0], ours, "denoise(image)"), nlm),
    ]
    print_table(
        f"Time for a slice, on {fdsc.default_threads()} threads",
        ["", "Peer", "fdsc", "Peer's time", "Ratio"],
        ([name, peer, duration(a), duration(b), f"{b / a:.1f}×"] for name, peer, a, b in rows),
    )


if __name__ == "__main__":
    from_references = fdsc.Dictionary.build(scans.load("normal-dose/abdomen"))
    quality(from_references)
    speed()

"""Thin slices with a clean truth: neighbouring slices against slice by slice, and against BM4D."""

import bm4d
import numpy as np
from scipy import ndimage

import fdsc
import scans
from results import print_table
from timing import duration, seconds

SPACING = (1.25, 0.7, 0.7)
SIGMA = 40  # HU
CROP = np.s_[:, 128:384, 64:320]


def psnr(result: scans.Volume, truth: scans.Volume) -> float:
    return float(20 * np.log10(400 / np.sqrt(np.mean((result - truth) ** 2))))


def white_noise(shape: tuple[int, ...], sharing: float = 0) -> scans.Volume:
    """`sharing` is the width, in slices, of a Gaussian across them."""
    noise = np.random.default_rng(0).normal(size=shape)
    noise = ndimage.gaussian_filter(noise, (sharing, 0, 0), mode="wrap")
    return (SIGMA * noise / noise.std()).astype(np.float32)


def gain_row(name: str, truth: scans.Volume, noisy: scans.Volume, **options: object) -> list[str]:
    flat, deep = (
        psnr(fdsc.denoise(noisy, preset="best", spacing=spacing, **options), truth)
        for spacing in (None, SPACING)
    )
    return [name, f"{flat:.2f}", f"{deep:.2f}", f"{deep - flat:+.2f}"]


def against_bm4d(truth: scans.Volume) -> list[list[str]]:
    noisy, scores = truth + white_noise(truth.shape), {}

    def ours() -> None:
        scores["fdsc"] = psnr(
            fdsc.denoise(noisy, preset="best", spacing=SPACING, noise=SIGMA), truth
        )

    def theirs() -> None:
        scores["BM4D"] = psnr(bm4d.bm4d(noisy.T, SIGMA).T, truth)

    times = [*seconds(ours), *seconds(theirs, rounds=1)]
    return [
        [name, f"{score:.2f}", duration(time), f"{times[1] / time:.0f}×"]
        for (name, score), time in zip(scores.items(), times, strict=True)
    ]


if __name__ == "__main__":
    scan = np.maximum(scans.load("normal-dose/lung-thin"), -1024)
    whole = ndimage.gaussian_filter(scan, 0.7)
    clean = whole[CROP]
    in_plane = ndimage.gaussian_filter(scan, (0, 0.7, 0.7))[CROP]
    white = white_noise(clean.shape)
    photon = (fdsc.simulate(scan, 0.25, seed=0) - scan)[CROP]
    print_table(
        "PSNR of `best`, dB",
        ["Noise", "Slice by slice", "With neighbours", "Gain"],
        [
            gain_row("Simulated quarter dose", clean, clean + photon),
            gain_row("White", clean, clean + white),
            gain_row("White, σ given", clean, clean + white, noise=SIGMA),
            gain_row("White; truth smoothed in plane only", in_plane, in_plane + white),
            *(
                gain_row(
                    f"White, shared over σ {s} slices", clean, clean + white_noise(clean.shape, s)
                )
                for s in (0.5, 1, 2)
            ),
        ],
    )
    print_table("Both told σ", ["", "PSNR, dB", "Time", "Speed"], against_bm4d(clean))

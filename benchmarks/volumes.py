"""Thin slices with a clean truth: neighbouring slices against slice by slice, and against BM4D."""

import numpy as np
from scipy import ndimage

import fdsc
import scans
from baselines.library import bm4d_with_spectrum
from drawn import ct_noise
from results import print_table

SIGMA = 40  # HU
CROP = np.s_[:, 128:320, 64:256]
PRESETS = ("fast", "balanced", "best")


def psnr(result: scans.Volume, truth: scans.Volume) -> float:
    return float(20 * np.log10(400 / np.sqrt(np.mean((result - truth) ** 2))))


def gain_row(name: str, truth: scans.Volume, noise: scans.Volume) -> list[str]:
    flat, deep = (psnr(fdsc.denoise(truth + noise, neighbours=n), truth) for n in (False, True))
    return [name, f"{flat:.2f}", f"{deep:.2f}", f"{deep - flat:+.2f}"]


def shared(noise: scans.Volume, slices: float) -> scans.Volume:
    smooth = ndimage.gaussian_filter1d(noise, slices, axis=0, mode="wrap")
    return SIGMA * smooth / smooth.std()


if __name__ == "__main__":
    clean = ndimage.gaussian_filter(np.maximum(scans.load("normal-dose/lung-thin"), -1024), 0.7)[
        CROP
    ]
    noise = ct_noise(clean.shape, SIGMA, 0.3)
    elsewhere = ndimage.gaussian_filter(scans.load("normal-dose/abdomen")[CROP], 0.7)
    unrelated = np.stack(
        [np.rot90((clean, elsewhere)[z % 2][z], z // 2) for z in range(len(clean))]
    )
    print_table(
        "PSNR of the default on thin slices, dB",
        ["", "Slice by slice", "With neighbours", "Gain"],
        [
            gain_row("Slices 1.25 mm apart", clean, noise),
            gain_row("Every third slice", clean[::3], noise[::3]),
            gain_row("Two slices", clean[:2], noise[:2]),
            gain_row("Unrelated slices", unrelated, noise),
            *(
                gain_row(f"Noise shared over σ {s} slices", clean, shared(noise, s))
                for s in (0.5, 1, 2)
            ),
        ],
    )
    results = [fdsc.denoise(clean + noise, preset=p, strength=2, neighbours=True) for p in PRESETS]
    power = np.abs(np.fft.fft2(ct_noise((400, *clean.shape[1:]), SIGMA, 0.3, seed=1))) ** 2
    results.append(bm4d_with_spectrum(clean + noise, power.mean(0) / clean[0].size))
    print_table(
        "PSNR on thin slices at a strength of 2, dB",
        [*(f"`{preset}`" for preset in PRESETS), "BM4D, told the spectrum"],
        [[f"{psnr(result, clean):.2f}" for result in results]],
    )

"""A target level on real scans, and joint denoising of drawn time and energy series."""

from functools import partial

import numpy as np
from scipy import ndimage

import fdsc
import scans
from drawn import ct_noise, rms
from fdsc.evaluation import noise_power_spectrum
from fdsc.evaluation.images import without_padding
from fdsc.evaluation.spectrum import flat_regions
from results import print_table
from timing import seconds


def print_target() -> None:
    rows = []
    for name, (low, full) in scans.pairs().items():
        flat = flat_regions(list(map(without_padding, full)))
        # The twin's level where it is measured, since a target is the same all over a slice.
        levels = fdsc.estimate_noise(full).map
        target = np.sqrt(np.mean([levels[region] ** 2 for region in flat]))
        spectra = [
            noise_power_spectrum([volume[region] for region in flat])
            for volume in (low, full, fdsc.denoise(low, target_noise=target), fdsc.denoise(low))
        ]
        rows.append(
            [name, f"{target:.1f}", *(f"{s.sigma:.1f}, {s.mean_frequency:.3f}" for s in spectra)]
        )
    header = ["Set", "Target, HU", "Quarter dose", "Full dose", "Set to the target", "Default"]
    print_table("Noise in flat ROIs: SD in HU, and mean frequency in cycles/pixel", header, rows)


def print_joint() -> None:
    anatomy = ndimage.gaussian_filter(
        scans.load("normal-dose/abdomen")[4:7, 128:384, 128:384], (0, 1, 1)
    )
    organs = ndimage.gaussian_filter(1.0 * ((anatomy > 30) & (anatomy < 200)), (0, 1, 1))
    vessel = np.hypot(*np.indices(anatomy.shape[1:]) - 100) < 1.5
    t = np.arange(20)[:, None, None, None]
    still = (
        anatomy
        + 40 * organs * np.exp(-(((t - 11) / 5) ** 2))
        + 250 * vessel * np.exp(-(((t - 5) / 2) ** 2))
    )
    noise, random = ct_noise(still.shape, 10, 0.3), np.random.default_rng(0)
    cases = {"20 times": (still, noise)}
    for pixels in (1, 4):
        moved = [ndimage.shift(v, (0, *random.normal(0, pixels, 2)), mode="reflect") for v in still]
        cases[f"20 times, moved by σ {pixels} pixels"] = np.stack(moved), noise
    energies = np.stack([anatomy + 80 * organs, 0.9 * anatomy + 30 * organs])
    for name, (first, second) in {
        "equal": (0, 1),
        "unequal": (0, 2.5),
        "anticorrelated": (-1, 1),
    }.items():
        mixed = 2 * np.stack([noise[0], first * noise[0] + second * noise[1]])
        cases[f"Two energies, {name} noise"] = energies, mixed

    rows = []
    for name, (truth, added) in cases.items():
        noisy = (truth + added).astype(np.float32)
        calls = [partial(fdsc.denoise, noisy, joint=joint) for joint in (False, True)]
        errors = [image - truth for image in (noisy, *(call() for call in calls))]
        apart, together = seconds(*calls, rounds=3)
        of_difference = len(truth) == 2
        rows.append(
            [
                name,
                *(f"{rms(np.diff(e, axis=0) if of_difference else e):.1f}" for e in errors),
                f"{together / apart:.2f}×",
            ]
        )
        if name == "20 times":
            rows.append(
                [
                    "Its small vessel's peak",
                    *(f"{1 + e[5][:, vessel].mean() / 250:.1%}" for e in errors),
                    "",
                ]
            )
    header = ["", "Input", "Volume by volume", "Joint", "Joint's time"]
    print_table("RMS error with joint denoising, HU", header, rows)


if __name__ == "__main__":
    print_target()
    print_joint()
